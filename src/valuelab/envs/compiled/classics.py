"""Twins of Gymnasium's classic control tasks, with its constants, rewards and step limits."""

import math
from typing import Any, NamedTuple

import numpy as np
from gymnasium.spaces import Box, Discrete

from valuelab.envs.compiled.env import Env
from valuelab.envs.compiled.rng import Rng
from valuelab.jit import compiled, inline

Two = tuple[float, float]
Four = tuple[float, float, float, float]


def _box(low: Any, high: Any) -> Box:
    return Box(np.array(low, np.float32), np.array(high, np.float32))


def _symmetric(*high: float) -> Box:
    return _box(np.negative(high), high)


@inline
def _clipped(number: float, limit: float) -> float:
    return max(-limit, min(number, limit))


@inline
def _wrapped(angle: float) -> float:
    """The same direction, from −π to π."""
    return angle - math.tau * math.floor(angle / math.tau + 0.5)


@inline
def _near_zero(rng: Rng, most: float) -> Four:
    return (
        rng.uniform(-most, most),
        rng.uniform(-most, most),
        rng.uniform(-most, most),
        rng.uniform(-most, most),
    )


@compiled
class CartPole(Env):
    """Barto, Sutton and Anderson (1983), without friction, as in Florian (2007), by Euler's method."""

    max_steps = 500
    sutton_barto_reward: bool = False

    def setup(self) -> None:
        self.observation_space = _symmetric(4.8, math.inf, math.radians(24), math.inf)
        self.action_space = Discrete(2)

    def start(self, rng: Rng) -> Four:
        return _near_zero(rng, 0.05)

    def transition(self, state: Four, action: int, rng: Rng) -> tuple[Four, float, bool]:
        x, speed, angle, spin = state
        force, gravity, mass, pole_mass, half_length, dt = 20.0 * action - 10, 9.8, 1.1, 0.1, 0.5, 0.02
        sin, cos, lever = math.sin(angle), math.cos(angle), pole_mass * half_length / mass
        push = force / mass + lever * spin**2 * sin
        angular = (gravity * sin - cos * push) / (4 / 3 * half_length - lever * cos**2)
        x, angle = x + dt * speed, angle + dt * spin
        speed, spin = speed + dt * (push - lever * angular * cos), spin + dt * angular
        has_fallen = abs(x) > 2.4 or abs(angle) > math.radians(12)
        reward = 0.0 - has_fallen if self.sutton_barto_reward else 1.0
        return (x, speed, angle, spin), reward, has_fallen


@compiled
class MountainCar(Env):
    """Moore (1990), as in Sutton and Barto (2018), example 10.1."""

    max_steps = 200
    goal_velocity: float = 0.0

    def setup(self) -> None:
        self.observation_space, self.action_space = _box([-1.2, -0.07], [0.6, 0.07]), Discrete(3)

    def start(self, rng: Rng) -> Two:
        return rng.uniform(-0.6, -0.4), 0.0

    def transition(self, state: Two, action: Any, rng: Rng) -> tuple[Two, float, bool]:
        state = self.driven(state, 0.001 * (action - 1))
        return state, -1.0, self.is_goal(state)

    def is_goal(self, state: Two) -> bool:
        return state[0] >= 0.5 and state[1] >= self.goal_velocity

    def driven(self, state: Two, thrust: float) -> Two:
        """The wall on the left stops the car dead."""
        x, speed = state
        speed = _clipped(speed + (thrust - 0.0025 * math.cos(3 * x)), 0.07)
        return (-1.2, 0.0) if x + speed <= -1.2 else (min(x + speed, 0.6), speed)


@compiled
class MountainCarContinuous(MountainCar):
    """A stronger car with a throttle, which pays for its fuel."""

    max_steps = 999

    def setup(self) -> None:
        super().setup()
        self.action_space = _symmetric(1)

    def transition(self, state: Two, action: Any, rng: Rng) -> tuple[Two, float, bool]:
        state = self.driven(state, 0.0015 * _clipped(action[0], 1.0))
        has_arrived = self.is_goal(state)
        return state, 100.0 * has_arrived - 0.1 * action[0] ** 2, has_arrived

    def is_goal(self, state: Two) -> bool:
        return state[0] >= 0.45 and state[1] >= self.goal_velocity


@compiled
class Pendulum(Env):
    """A rod of unit mass and length: θ″ = 3 (g sin θ / 2 + torque) from upright, by semi-implicit Euler."""

    max_steps = 200
    g: float = 10.0

    def setup(self) -> None:
        self.observation_space, self.action_space = _symmetric(1, 1, 8), _symmetric(2)

    def start(self, rng: Rng) -> Two:
        return rng.uniform(-math.pi, math.pi), rng.uniform(-1.0, 1.0)

    def transition(self, state: Two, action: tuple[float], rng: Rng) -> tuple[Two, float, bool]:
        (angle, spin), torque, dt = state, _clipped(action[0], 2.0), 0.05
        cost = angle**2 + 0.1 * spin**2 + 0.001 * torque**2
        spin = _clipped(spin + dt * 3 * (self.g * math.sin(angle) / 2 + torque), 8.0)
        return (_wrapped(angle + dt * spin), spin), -cost, False

    def observe(self, state: Two) -> tuple[float, float, float]:
        return math.cos(state[0]), math.sin(state[0]), state[1]


@compiled
class Acrobot(Env):
    """Sutton and Barto (1998), section 11.3, with a fourth-order Runge–Kutta step of 0.2 s.

    A state is both angles and both angular velocities. Each link has unit mass, length and moment of inertia.
    """

    max_steps = 500

    def setup(self) -> None:
        self.observation_space, self.action_space = (
            _symmetric(1, 1, 1, 1, 4 * math.pi, 9 * math.pi),
            Discrete(3),
        )

    def start(self, rng: Rng) -> Four:
        return _near_zero(rng, 0.1)

    def transition(self, state: Four, action: int, rng: Rng) -> tuple[Four, float, bool]:
        torque, dt = action - 1.0, 0.2
        first = _acrobot_rates(state, torque)
        second = _acrobot_rates(_moved(state, first, dt / 2), torque)
        third = _acrobot_rates(_moved(state, second, dt / 2), torque)
        fourth = _acrobot_rates(_moved(state, third, dt), torque)
        rates = _moved(_moved(_moved(first, second, 2.0), third, 2.0), fourth, 1.0)
        upper, lower, upper_spin, lower_spin = _moved(state, rates, dt / 6)
        upper_spin, lower_spin = _clipped(upper_spin, 4 * math.pi), _clipped(lower_spin, 9 * math.pi)
        state = _wrapped(upper), _wrapped(lower), upper_spin, lower_spin
        is_up = self.is_goal(state)
        return state, is_up - 1.0, is_up

    def observe(self, state: Four) -> tuple[float, ...]:
        upper, lower, upper_spin, lower_spin = state
        return math.cos(upper), math.sin(upper), math.cos(lower), math.sin(lower), upper_spin, lower_spin

    def is_goal(self, state: Four) -> bool:
        """The tip is a link's length above the pivot. This form shares its sines with `observe`."""
        cos_1, sin_1, cos_2, sin_2, _, _ = self.observe(state)
        return sin_1 * sin_2 - cos_1 * cos_2 - cos_1 > 1


@inline
def _acrobot_rates(state: Four, torque: float) -> Four:
    """The book's d₁, d₂, φ₁ and φ₂, with its constants put in."""
    upper, lower, upper_spin, lower_spin = state
    sin_1, cos_1, sin_2, cos_2 = math.sin(upper), math.cos(upper), math.sin(lower), math.cos(lower)
    gravity, d_1, d_2 = 9.8, 3.5 + cos_2, 1.25 + 0.5 * cos_2
    phi_2 = 0.5 * gravity * (sin_1 * cos_2 + cos_1 * sin_2)
    phi_1 = 1.5 * gravity * sin_1 - (0.5 * lower_spin + upper_spin) * lower_spin * sin_2 + phi_2
    lower_rate = (torque + d_2 / d_1 * phi_1 - 0.5 * upper_spin**2 * sin_2 - phi_2) / (1.25 - d_2**2 / d_1)
    return upper_spin, lower_spin, -(d_2 * lower_rate + phi_1) / d_1, lower_rate


@inline
def _moved(at: Four, rates: Four, dt: float) -> Four:
    return at[0] + dt * rates[0], at[1] + dt * rates[1], at[2] + dt * rates[2], at[3] + dt * rates[3]


class Twin(NamedTuple):
    cls: type[Env]
    original: str  # The class that Gymnasium registers, below gymnasium.envs.classic_control.
    max_steps: int


TWINS = {
    "CartPole-v0": Twin(CartPole, "cartpole:CartPoleEnv", 200),
    "CartPole-v1": Twin(CartPole, "cartpole:CartPoleEnv", 500),
    "Acrobot-v1": Twin(Acrobot, "acrobot:AcrobotEnv", 500),
    "MountainCar-v0": Twin(MountainCar, "mountain_car:MountainCarEnv", 200),
    "MountainCarContinuous-v0": Twin(
        MountainCarContinuous, "continuous_mountain_car:Continuous_MountainCarEnv", 999
    ),
    "Pendulum-v1": Twin(Pendulum, "pendulum:PendulumEnv", 200),
}
