"""Controls that several widgets share."""

from ipywidgets import Button, HBox, IntSlider, Layout, Play, Widget, jslink


def row(*children: Widget) -> HBox:
    return HBox(children, layout=Layout(flex_flow="row wrap", align_items="center"))


class Player(HBox):
    """Play, step back, step on, and a slider over `count` steps, from 0."""

    def __init__(self, count: int, description: str) -> None:
        self.slider = IntSlider(
            description=description,
            readout=False,
            layout=Layout(flex="1 1 200px"),
            style={"description_width": "initial"},
        )
        self._play = Play(interval=350, show_repeat=False)
        self._link = jslink((self._play, "value"), (self.slider, "value"))
        self.resize(count)
        super().__init__([self._play, self._stepper("Back", -1), self._stepper("Step", 1), self.slider])

    def resize(self, count: int) -> None:
        self.slider.max = self._play.max = max(count - 1, 0)

    def _stepper(self, label: str, by: int) -> Button:
        def step(button: Button) -> None:
            self.slider.value += by

        button = Button(description=label, layout=Layout(width="64px"))
        button.on_click(step)
        return button
