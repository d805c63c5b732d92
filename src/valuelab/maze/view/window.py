"""A PyGame window that shows frames and reports key presses."""

import os
import time
from typing import Self

import numpy as np
import pygame

from valuelab.arrays import Ints
from valuelab.environ import variables
from valuelab.errors import ValuelabError

_UNSEEN_DRIVERS = ("offscreen", "dummy", "evdev")
_SHARE_OF_SCREEN = 0.9
_POLL_SECONDS = 0.01


class Window:
    """Opens at once, sized for `frame`. Esc or the close button closes it for good.

    `way_out` tells the user what to do instead, if it cannot open.
    """

    def __init__(self, title: str, frame: Ints, way_out: str) -> None:
        self.is_open = True
        self._title, self._frame, self._way_out = title, frame, way_out
        self._last_wake = time.monotonic()
        self._open()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self.close()

    def show(self, frame: Ints) -> None:
        self._frame = frame
        if not self.is_open:
            return
        screen = self._screen()
        picture = pygame.image.frombytes(np.asarray(frame, np.uint8).tobytes(), frame.shape[1::-1], "RGB")
        place = picture.get_rect().fit(screen.get_rect())
        scaled = pygame.transform.smoothscale(picture, place.size)
        screen.fill(scaled.get_at((0, 0)) if place else "black")
        screen.blit(scaled, place)
        pygame.display.flip()

    def wait(self, seconds: float) -> list[str]:
        """Stay responsive until `seconds` after the last wait ended. Returns the keys pressed, by name."""
        deadline, keys = self._last_wake + seconds, self._poll()
        while self.is_open and (left := deadline - time.monotonic()) > 0:
            time.sleep(min(left, _POLL_SECONDS))
            keys += self._poll()
        self._last_wake = time.monotonic()
        return keys

    def close(self) -> None:
        if self.is_open:
            pygame.display.quit()
        self.is_open = False

    def _poll(self) -> list[str]:
        if not self.is_open:
            return []
        self._screen()
        events = pygame.event.get()
        kinds = {event.type for event in events}
        keys = [pygame.key.name(event.key) for event in events if event.type == pygame.KEYDOWN]
        if pygame.QUIT in kinds or "escape" in keys:
            self.close()
        elif kinds & {pygame.WINDOWEXPOSED, pygame.WINDOWSIZECHANGED}:
            self.show(self._frame)
        return keys

    def _screen(self) -> pygame.Surface:
        """Closing any other environment may shut PyGame down, so the window may need opening again."""
        return pygame.display.get_surface() or self._open()

    def _open(self) -> pygame.Surface:
        _start_display(self._way_out)
        height, width = self._frame.shape[:2]
        screen_width, screen_height = pygame.display.get_desktop_sizes()[0]
        scale = min(1, _SHARE_OF_SCREEN * screen_width / width, _SHARE_OF_SCREEN * screen_height / height)
        pygame.display.set_caption(self._title)
        pygame.key.set_repeat(250, 90)
        return pygame.display.set_mode((round(width * scale), round(height * scale)), pygame.RESIZABLE)


def _start_display(way_out: str) -> None:
    """With no display, SDL quietly picks a driver that shows nothing. Accept one only if it was asked for."""
    try:
        # Otherwise SDL turns a request to terminate the process into a request to close the window.
        with variables(SDL_NO_SIGNAL_HANDLERS="1"):
            pygame.display.init()
    except pygame.error as error:
        raise ValuelabError(f"No window can open: {error}. {way_out}") from None
    driver = pygame.display.get_driver()
    if driver in _UNSEEN_DRIVERS and driver != os.environ.get("SDL_VIDEODRIVER"):
        pygame.display.quit()
        raise ValuelabError(f"No window can open, because there is no display. {way_out}")
