"""Lists the agents, tasks, metrics and figures, or one agent's settings.

synthdyna list
synthdyna list synthdyna
"""

import dataclasses

from acme_synthdyna.launchers import common


def main(*agents: str) -> None:
  import pandas as pd

  from acme_synthdyna import labels
  from acme_synthdyna import papers
  from acme_synthdyna import plugins
  from acme_synthdyna.agents import presets
  from acme_synthdyna.agents import registry as agent_registry
  from acme_synthdyna.environments import registry as task_registry

  def settings(name: str) -> pd.DataFrame:
    preset = presets.load(name)
    rows = [
      (
        field.name,
        str(preset.settings.get(field.name, field.default)),
        field.metadata['rule'].description if field.metadata else '',
      )
      for field in dataclasses.fields(preset.config_type)
    ]
    return pd.DataFrame(rows, columns=[f'{name} setting', 'default', 'may be'])

  if agents:
    common.print_tables(map(settings, agents))
    return
  tasks = task_registry.TASKS
  described = {
    'agent': {n: presets.load(n).description for n in agent_registry.AGENTS},
    'task': {n: plugins.resolve('task', n, tasks).__doc__ for n in tasks},
    'metric': labels.METRICS,
    'figure': {
      n: plugins.resolve('figure', n, papers.FIGURES).__doc__
      for n in papers.FIGURES
    },
  }
  common.print_tables(
    pd.DataFrame(
      {
        kind: list(texts),
        'description': [str(t).rstrip('.') for t in texts.values()],
      }
    )
    for kind, texts in described.items()
  )
  print('\n`synthdyna list AGENT` shows its settings.')


if __name__ == '__main__':
  common.launch(main, takes_arguments=True)
