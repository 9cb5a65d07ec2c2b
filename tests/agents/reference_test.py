"""Each agent, step by step, against plain NumPy written from its pseudocode."""

import numpy as np
import pytest
from scipy import special

from acme_synthdyna import environments
from acme_synthdyna.runtime import streams
from tests import support

GAMMA, SEED, STEPS = 0.9, 3, 60


def hallway():
  return environments.WindyHallway(
    seed=1, rows=2, columns=4, wind=0.3, switch_period=7
  )


def draws(stream, count, width):
  return np.array(streams.uniform(SEED, int(stream), 0, count, width), float)


def error(w, t):
  return t.reward + GAMMA * t.discount * w @ t.next_features - w @ t.features


def td(w, t, step_size):
  return w + step_size * t.ratio * error(w, t) * t.features


@pytest.fixture(scope='module')
def steps():
  return support.record(hallway(), STEPS)


@pytest.fixture(scope='module')
def off_policy_steps():
  table = np.random.default_rng(0).normal(size=(6, 6)) / 3
  return support.record(
    hallway(),
    STEPS,
    features=lambda x: x @ table + 0.1,
    target_policy=lambda _: [0.8, 0.2],
  )


def check(name, settings, steps, expected, tolerance=1e-5):
  is_one_hot = np.count_nonzero(steps[0].features) == 1
  agent = support.make(name, hallway(), settings, seed=SEED, sparse=is_one_hot)
  assert np.abs(expected).max() > 0.05
  np.testing.assert_allclose(
    support.feed(agent, steps), expected, atol=tolerance
  )


@pytest.mark.parametrize(
  ('name', 'settings'),
  [
    ('td', {}),
    ('td_lambda', {'trace_decay': 0}),
    ('replay_dyna', {'planning_steps': 0}),
    ('synthdyna', {'planning_steps': 0}),
    ('contextual_synthdyna', {'planning_steps': 0}),
  ],
)
def test_without_planning_it_is_td0(name, settings, off_policy_steps):
  history = [np.zeros(6)]
  for t in off_policy_steps:
    history.append(td(history[-1], t, 0.3))
  check(name, {'step_size': 0.3} | settings, off_policy_steps, history[1:])


@pytest.mark.parametrize(
  ('name', 'capacity'),
  [
    ('all_experience_dyna', 100),
    ('stable_experience_dyna', 100),
    ('recent_experience_dyna', 7),
  ],
)
def test_replay(name, capacity, off_policy_steps):
  w, memory, history = np.zeros(6), [], []
  for t, uniforms in zip(
    off_policy_steps, draws(streams.Stream.PLANNING, STEPS, 5), strict=True
  ):
    w = td(w, t, 0.2)
    if t.discount or name != 'stable_experience_dyna':
      memory = [*memory, t][-capacity:]
    for u in uniforms:
      w = td(w, memory[int(u * len(memory))], 0.2)
    history.append(w)
  check(
    name,
    {'step_size': 0.2, 'memory_capacity': capacity},
    off_policy_steps,
    history,
  )


def test_true_online_td_is_the_online_lambda_return_algorithm(off_policy_steps):
  steps = [t._replace(ratio=1.0) for t in off_policy_steps]
  history = [np.zeros(6)]
  for now in range(STEPS):
    begin = max(i for i in range(now + 1) if steps[i].first)
    returns = {}
    for i in range(now, begin - 1, -1):
      value = history[i] @ steps[i].next_features
      later = 0.3 * value + 0.7 * returns.get(i + 1, value)
      returns[i] = steps[i].reward + GAMMA * steps[i].discount * later
    w = history[begin]
    for i in range(begin, now + 1):
      w = w + 0.3 * (returns[i] - w @ steps[i].features) * steps[i].features
    history.append(w)
  check('td_lambda', {'step_size': 0.3, 'trace_decay': 0.7}, steps, history[1:])


def test_tdrc(off_policy_steps):
  w, h, history = np.zeros(6), np.zeros(6), []
  for t in off_policy_steps:
    x, delta = t.features, t.ratio * error(w, t)
    w = w + 0.2 * (
      delta * x - t.ratio * GAMMA * t.discount * (h @ x) * t.next_features
    )
    h = h + 0.2 * ((delta - h @ x) * x - h)
    history.append(w)
  check('tdrc', {'step_size': 0.2}, off_policy_steps, history)


def test_forgetful_lstd(steps):
  w, e, b, a, history = (
    np.zeros(6),
    np.zeros(6),
    np.zeros(6),
    np.eye(6) / 0.2,
    [],
  )
  for t in steps:
    keep = np.eye(6) - 0.2 * np.outer(t.features, t.features)
    e = keep @ e + t.features
    a = keep @ a + np.outer(
      e, t.features - GAMMA * t.discount * t.next_features
    )
    b = keep @ b + e * t.reward
    e = GAMMA * t.discount * 0.5 * e
    for _ in range(5):
      w = w + 0.2 * (b - a @ w)
    history.append(w)
  check(
    'forgetful_lstd', {'step_size': 0.2, 'trace_decay': 0.5}, steps, history
  )


def test_q_learning(steps):
  q, history = np.zeros((2, 6)), []
  for t in steps:
    target = t.reward + GAMMA * t.discount * (q @ t.next_features).max()
    q[t.action] += 0.3 * (target - q[t.action] @ t.features) * t.features
    history.append(q.flatten())
  check('q_learning', {'step_size': 0.3}, steps, history)


@pytest.mark.parametrize('planner', ['matrix', 'vector', 'td'])
def test_gradient_dyna(planner, off_policy_steps):
  w, h, v, history = np.zeros(6), np.zeros(6), np.zeros((6, 6)), []
  moves, pays = np.zeros((2, 6, 6)), np.zeros((2, 6))
  uniforms = draws(streams.Stream.PLANNING, STEPS, 3)
  for now, t in enumerate(off_policy_steps):
    x, a = t.features, t.action
    moves[a] += (
      0.3 * t.ratio * np.outer(t.discount * t.next_features - moves[a] @ x, x)
    )
    pays[a] += 0.3 * t.ratio * (t.reward - pays[a] @ x) * x
    recent = off_policy_steps[: now + 1][-10:]
    x, a = (
      recent[int(uniforms[now, 1] * len(recent))].features,
      int(uniforms[now, 2] > 0.8),
    )
    change = GAMMA * moves[a] @ x - x
    delta = pays[a] @ x + w @ change
    if now >= 5:
      w = (
        w
        + 0.5
        * {
          'matrix': -delta * v @ x,
          'vector': -change * (h @ x),
          'td': delta * x,
        }[planner]
      )
      v = v + 0.4 * np.outer(change - v @ x, x)
      h = h + 0.4 * (delta - h @ x) * x
    history.append(w)
  settings = dict(
    step_size=0.5,
    auxiliary_step_size=0.4,
    model_step_size=0.3,
    planner=planner,
    planning_steps=1,
    warm_up=5,
    search_states=10,
    sample_actions=True,
  )
  check('gradient_dyna', settings, off_policy_steps, history)


def test_synthdyna(steps):
  """Algorithms 1 and 2, with Adam on a finite-difference gradient."""
  alpha, beta, zeta, rate, k, noise, batch, period = (
    0.3,
    0.2,
    0.4,
    0.02,
    3,
    2,
    4,
    4,
  )
  settings = dict(
    step_size=alpha,
    planning_step_size=beta,
    inner_step_size=zeta,
    learning_rate=rate,
    planning_steps=k,
    noise_size=noise,
    hidden_units=3,
    batch_size=batch,
    train_period=period,
    bound_planning=False,
  )
  (model,) = support.make(
    'synthdyna', hallway(), settings, seed=SEED
  ).get_variables(['model'])
  arrays = [
    model.params[name][key] for name in sorted(model.params) for key in 'wb'
  ]
  eta = np.concatenate([x.ravel() for x in arrays]).astype(float)

  def plan(eta, w, z, step_size):
    parts = np.split(eta, np.cumsum([x.size for x in arrays])[:-1])
    w1, b1, w2, b2 = (
      p.reshape(x.shape) for p, x in zip(parts, arrays, strict=True)
    )
    for out in np.maximum(z.reshape(k, noise) @ w1 + b1, 0) @ w2 + b2:
      x, r, y = out[:6], out[6], out[7:]
      w = w + step_size * (r + GAMMA * w @ y - w @ x) * x
    return w

  def loss(eta, samples, z):
    return np.mean(
      [
        (
          t.reward
          + GAMMA * t.discount * w @ t.next_features
          - plan(eta, w, z, zeta) @ t.features
        )
        ** 2
        for w, t in samples
      ]
    )

  planning = special.ndtri(draws(streams.Stream.PLANNING, STEPS, k * noise))
  training = draws(streams.Stream.TRAINING, STEPS, batch + k * noise)
  w = saved = np.zeros(6)
  mean, square, memory, history = 0, 0, [], []
  for now, t in enumerate(steps):
    memory.append((saved, t))
    saved = td(w, t, alpha)
    w = plan(eta, saved, planning[now], beta)
    history.append(w)
    count, due = divmod(now + 1, period)
    if not due:
      u = training[count - 1]
      inputs = (
        [memory[int(x * len(memory))] for x in u[:batch]],
        special.ndtri(u[batch:]),
      )
      gradient = np.array(
        [
          (loss(eta + d, *inputs) - loss(eta - d, *inputs)) / 2e-6
          for d in 1e-6 * np.eye(len(eta))
        ]
      )
      mean, square = (
        0.9 * mean + 0.1 * gradient,
        0.999 * square + 0.001 * gradient**2,
      )
      eta = eta - rate * mean / (1 - 0.9**count) / (
        np.sqrt(square / (1 - 0.999**count)) + 1e-8
      )
  check('synthdyna', settings, steps, history, tolerance=1e-4)
