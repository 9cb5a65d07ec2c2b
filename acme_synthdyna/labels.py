"""What figures call the built-in agents, tasks and metrics."""

from acme_synthdyna import canvas

_AGENTS = {
  'td': 'TD(0)',
  'td_lambda': 'TD(λ)',
  'swift_td': 'SwiftTD',
  'tdrc': 'TDRC',
  'forgetful_lstd': 'Forgetful LSTD',
  'replay_dyna': 'Replay Dyna',
  'all_experience_dyna': 'AllExperienceDyna',
  'stable_experience_dyna': 'StableExperienceDyna',
  'recent_experience_dyna': 'RecentExperienceDyna',
  'gradient_dyna': 'Gradient Dyna',
  'linear_dyna': 'Linear Dyna',
  'gradient_dyna_mlp': 'Gradient Dyna, MLP model',
  'linear_dyna_mlp': 'Linear Dyna, MLP model',
  'synthdyna': 'SynthDyna',
  'contextual_synthdyna': 'Contextual SynthDyna',
  'contextual_untrained': 'Contextual, untrained',
  'contextual_no_context': 'Contextual, no context',
  'contextual_no_rehearsal': 'Contextual, no rehearsal',
  'contextual_one_step': 'Contextual, one-step loss',
  'bayes_filter': 'Bayes filter',
  'q_learning': 'Q-learning',
  'replay_dyna_q': 'Replay Dyna-Q',
  'gradient_dyna_control': 'Gradient Dyna control',
  'synthdyna_q': 'SynthDyna-Q',
  'random': 'Random',
  'acme_dqn': "Acme's DQN",
  'sb3_dqn': "Stable-Baselines3's DQN",
}
_TASKS = {'loca': 'LoCA', 'random_mdp': 'Random MDP'}
METRICS = {
  'mse': 'Mean squared value error',
  'rmse': 'Root value error',
  'return': 'Return',
  'return_error': 'Squared error against returns',
  'rollout_error': "Squared error against the target's returns",
  'mspbe': 'MSPBE',
  'mb_mspbe': 'MB-MSPBE',
  'lstd_loss': 'LSTD loss',
  'lstd_distance': 'Distance from the LSTD solution',
  'start_value': 'Learned value of the start',
}


def agent(label: str) -> str:
  """A built-in agent's name in words. Any other label stays as it was typed."""
  name, comma, rest = label.partition(', ')
  return canvas.literal(_AGENTS.get(name, name) + comma + rest)


def task(name: str) -> str:
  """A built-in task's name in words."""
  return _TASKS.get(name, name.replace('_', ' ').capitalize())
