"""An animation of a model balancing the double pole."""

from typing import Annotated

import jax
import jax.numpy as jnp
import numpy as np
from matplotlib.animation import FuncAnimation

from jaxevo.core.model import Model
from jaxevo.plots.canvas import BLUE, GREY, RED, axes_for, figure_of
from jaxevo.problems import double_pole as physics
from jaxevo.problems.double_pole import DoublePole, Track
from jaxevo.settings import Between, check

_STEPS_A_FRAME = 2
_STEP = 2 * physics.TIME_STEP


class _Animation(FuncAnimation):
    def _repr_html_(self) -> str:
        return self.to_jshtml()


def double_pole(
    model: Model, problem: DoublePole | None = None, seconds: float = 6
) -> FuncAnimation:
    """In real time, until a pole falls. A notebook plays it, and `.save("pole.gif")` writes it."""
    check("seconds", seconds, Annotated[float, Between(0.1, 600)])
    problem = problem or DoublePole(velocities=model.inputs == len(physics.INPUT_SCALES))
    if (model.inputs, model.outputs) != (problem.task.inputs, 1):
        raise ValueError(f"{model!r} does not fit {problem!r}")
    track = Track(problem.velocities)

    def step(carry: tuple, _: None) -> tuple[tuple, tuple]:
        memory, outputs = model.step(carry[1], track.observe(carry[0]))
        cart, _reward, fell = track.act(carry[0], outputs)
        return (cart, memory), (jnp.stack(cart), fell)

    start = physics.Cart(*jnp.array([0, 0, problem.start_angle, 0, 0, 0]))
    _, (carts, fell) = jax.lax.scan(
        step, (start, model.initial_state()), length=round(seconds / _STEP)
    )
    frames = np.asarray(carts)[: 1 + np.append(fell, True).argmax() : _STEPS_A_FRAME]

    axes = axes_for(None, 7, 2.4)
    axes.set(xlim=(-2.7, 2.7), ylim=(-0.2, 1.2), aspect="equal", yticks=[], xlabel="m")
    axes.spines["left"].set_visible(False)
    axes.plot([-physics.TRACK_END, physics.TRACK_END], [-0.1, -0.1], "|-", color=GREY)
    styles = ("black", 12), (BLUE, 4), (RED, 4)
    cart, long, short = (
        axes.plot([], [], color=c, lw=lw, solid_capstyle="butt")[0] for c, lw in styles
    )
    clock = axes.text(-2.6, 1.05, "")

    def draw(frame: int) -> list:
        x, _, first, _, second, _ = frames[frame]
        cart.set_data([x - 0.25, x + 0.25], [-0.04, -0.04])
        for line, hinge, angle, (_, half) in (
            (long, x - 0.12, first, physics.LONG_POLE),
            (short, x + 0.12, second, physics.SHORT_POLE),
        ):
            line.set_data(
                [hinge, hinge + 2 * half * np.sin(angle)], [0.02, 0.02 + 2 * half * np.cos(angle)]
            )
        clock.set_text(f"{frame * _STEPS_A_FRAME * _STEP:.1f} s")
        return [cart, long, short, clock]

    figure = figure_of(axes)
    figure.draw_without_rendering()
    figure.set_layout_engine("none")  # or each frame would be laid out again
    return _Animation(figure, draw, len(frames), interval=1000 * _STEPS_A_FRAME * _STEP)
