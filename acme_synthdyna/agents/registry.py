"""Where each named agent's Preset lives. It is imported only when used."""

_HERE = 'acme_synthdyna.agents'

AGENTS = {
  'td': f'{_HERE}.td.presets:TD',
  'td_lambda': f'{_HERE}.td.presets:TD_LAMBDA',
  'swift_td': f'{_HERE}.td.presets:SWIFT',
  'tdrc': f'{_HERE}.td.presets:TDRC',
  'forgetful_lstd': f'{_HERE}.td.presets:FORGETFUL_LSTD',
  'replay_dyna': f'{_HERE}.replay_dyna.presets:REPLAY',
  'all_experience_dyna': f'{_HERE}.replay_dyna.presets:ALL_EXPERIENCE',
  'stable_experience_dyna': f'{_HERE}.replay_dyna.presets:STABLE_EXPERIENCE',
  'recent_experience_dyna': f'{_HERE}.replay_dyna.presets:RECENT_EXPERIENCE',
  'gradient_dyna': f'{_HERE}.gradient_dyna.presets:GRADIENT',
  'linear_dyna': f'{_HERE}.gradient_dyna.presets:LINEAR',
  'gradient_dyna_mlp': f'{_HERE}.gradient_dyna.presets:GRADIENT_MLP',
  'linear_dyna_mlp': f'{_HERE}.gradient_dyna.presets:LINEAR_MLP',
  'synthdyna': f'{_HERE}.synthdyna.presets:SYNTHDYNA',
  'contextual_synthdyna': f'{_HERE}.synthdyna.presets:CONTEXTUAL',
  'contextual_untrained': f'{_HERE}.synthdyna.presets:UNTRAINED',
  'contextual_no_context': f'{_HERE}.synthdyna.presets:NO_CONTEXT',
  'contextual_no_rehearsal': f'{_HERE}.synthdyna.presets:NO_REHEARSAL',
  'contextual_one_step': f'{_HERE}.synthdyna.presets:ONE_STEP',
  'bayes_filter': f'{_HERE}.bayes_filter:PRESET',
  'q_learning': f'{_HERE}.td.presets:Q_LEARNING',
  'replay_dyna_q': f'{_HERE}.replay_dyna.presets:CONTROL',
  'gradient_dyna_control': f'{_HERE}.gradient_dyna.presets:CONTROL',
  'synthdyna_q': f'{_HERE}.synthdyna.presets:CONTROL',
  'random': f'{_HERE}.uniform:PRESET',
  'acme_dqn': f'{_HERE}.acme_dqn:PRESET',
  'sb3_dqn': f'{_HERE}.sb3_dqn:PRESET',
}
