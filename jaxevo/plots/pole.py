"""An animation of a model balancing the double pole."""

from typing import Annotated

import jax
import jax.numpy as jnp
import numpy as np
from matplotlib.animation import FuncAnimation
from matplotlib.lines import Line2D

from jaxevo.core.model import Model
from jaxevo.plots.canvas import BLUE, GREY, RED, axes_for, figure_of
from jaxevo.problems.double_pole import INPUT_SCALES, TRACK_END, DoublePole, Track
from jaxevo.problems.pole_physics import LONG_POLE, SHORT_POLE, TIME_STEP, Cart, Pole
from jaxevo.settings import Between, check

_STEPS_A_FRAME = 2
_STEP = 2 * TIME_STEP  # s, for which a force is held


class _Animation(FuncAnimation):
    def _repr_html_(self) -> str:
        return self.to_jshtml()


def double_pole(
    model: Model, problem: DoublePole | None = None, seconds: float = 6
) -> FuncAnimation:
    """In real time, until a pole falls. A notebook plays it, and `.save("pole.gif")` writes it.

    Args:
        model: a champion of `DoublePole`.
        problem: whose start to use; by default the usual one, with velocities if the model reads
            them.
        seconds: the longest to show, from 0.1 to 600.
    """
    check("seconds", seconds, Annotated[float, Between(0.1, 600)])
    problem = problem or DoublePole(velocities=model.inputs == len(INPUT_SCALES))
    if (model.inputs, model.outputs) != (problem.task.inputs, 1):
        raise ValueError(f"{model!r} does not fit {problem!r}")
    frames = _episode(model, problem, steps=round(seconds / _STEP))[::_STEPS_A_FRAME]

    axes = axes_for(None, width=7, height=2.4)
    axes.set(xlim=(-2.7, 2.7), ylim=(-0.2, 1.2), aspect="equal", yticks=[], xlabel="m")
    axes.spines["left"].set_visible(False)
    axes.plot([-TRACK_END, TRACK_END], [-0.1, -0.1], "|-", color=GREY)
    (body,) = axes.plot([], [], color="black", linewidth=12, solid_capstyle="butt")
    (long,) = axes.plot([], [], color=BLUE, linewidth=4, solid_capstyle="butt")
    (short,) = axes.plot([], [], color=RED, linewidth=4, solid_capstyle="butt")
    clock = axes.text(-2.6, 1.05, "")

    def draw(frame: int) -> list:
        cart = Cart(*frames[frame])
        body.set_data([cart.x - 0.25, cart.x + 0.25], [-0.04, -0.04])
        _place(long, LONG_POLE, hinge=cart.x - 0.12, angle=cart.angle1)
        _place(short, SHORT_POLE, hinge=cart.x + 0.12, angle=cart.angle2)
        clock.set_text(f"{frame * _STEPS_A_FRAME * _STEP:.1f} s")
        return [body, long, short, clock]

    figure = figure_of(axes)
    figure.draw_without_rendering()
    figure.set_layout_engine("none")  # or each frame would be laid out again
    return _Animation(figure, draw, len(frames), interval=1000 * _STEPS_A_FRAME * _STEP)


def _episode(model: Model, problem: DoublePole, steps: int) -> np.ndarray:
    """[steps, 6] the cart after each step, up to the one that fails."""
    track = Track(problem.velocities)

    def step(carry: tuple, _: None) -> tuple[tuple, tuple]:
        cart, memory = carry
        memory, outputs = model.step(memory, track.observe(cart))
        cart, _reward, fell = track.act(cart, outputs)
        return (cart, memory), (jnp.stack(cart), fell)

    start = Cart(*jnp.array([0, 0, problem.start_angle, 0, 0, 0]))
    _, (carts, fell) = jax.lax.scan(step, (start, model.initial_state()), length=steps)
    last = np.append(fell, True).argmax()
    return np.asarray(carts)[: last + 1]


def _place(line: Line2D, pole: Pole, hinge: float, angle: float) -> None:
    length = 2 * pole.half_length
    line.set_data([hinge, hinge + length * np.sin(angle)], [0.02, 0.02 + length * np.cos(angle)])
