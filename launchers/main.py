"""The `synthdyna` command, which hands over to one of the other launchers."""

import runpy
import sys

import acme_synthdyna

COMMANDS = {
  'reproduce': "Reproduce a paper's figure, or one of ours",
  'run': 'Run agents on a task, over many seeds',
  'sweep': 'Tune agents on one set of seeds, and report on another',
  'report': 'Draw figures and tables from stored results and Acme logs',
  'inspect': 'Draw what the agents in a results folder have learned',
  'benchmark': 'Time the agents beside plain JAX',
  'list': 'List the agents, their settings, the tasks and the figures',
}


def main() -> None:
  """Runs the command that the first argument names."""
  command = sys.argv[1] if len(sys.argv) > 1 else 'help'
  if command in ('help', '-h', '--help'):
    print(f'{acme_synthdyna.__doc__}\n\nUsage: synthdyna COMMAND [--help]\n')
    for name, description in COMMANDS.items():
      print(f'  {name:10} {description}')
  elif command == '--version':
    print(acme_synthdyna.__version__)
  elif command in COMMANDS:
    del sys.argv[1]
    module = f'acme_synthdyna.launchers.{command}'
    runpy.run_module(module, run_name='__main__', alter_sys=True)
  else:
    sys.exit(
      f'Unknown command {command!r}. Choose from: {", ".join(COMMANDS)}.'
    )


if __name__ == '__main__':
  main()
