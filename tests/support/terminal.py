"""The real `remit` on a pseudo-terminal, with an emulator that shows what a person would see."""

import fcntl
import os
import select
import struct
import termios
import time

import pyte


def _take_terminal():
    os.setsid()
    fcntl.ioctl(0, termios.TIOCSCTTY, 0)


class Terminal:
    def __init__(self, world, *arguments, columns=80, rows=30, **options):
        self._master, slave = os.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))
        self.screen = pyte.HistoryScreen(columns, rows, history=5000)
        self.screen.write_process_input = lambda reply: os.write(self._master, reply.encode())
        self._stream, self.raw = pyte.ByteStream(self.screen), b""
        env = {"TERM": "xterm-256color"} | options.pop("env", {})
        pipes = {"stdin": slave, "stdout": slave, "stderr": slave}
        self.process = world.start(*arguments, env=env, preexec_fn=_take_terminal, **pipes, **options)
        os.close(slave)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.process.kill()
        self.process.wait()
        os.close(self._master)

    @property
    def lines(self):
        """With those that have scrolled away."""
        width = range(self.screen.columns)
        gone = ["".join(row[x].data for x in width) for row in self.screen.history.top]
        return "\n".join(line.rstrip() for line in [*gone, *self.screen.display]).rstrip().split("\n")

    @property
    def text(self):
        return "\n".join(self.lines)

    def type(self, keys):
        os.write(self._master, keys.encode())

    def hang_up(self):
        with open(os.devnull) as nothing:
            os.dup2(nothing.fileno(), self._master)

    def send(self, line):
        self.at_prompt()
        self.type(line + "\r")

    def ask(self, line):
        """Send a line, and wait for the next prompt."""
        self.at_prompt()
        count = self.text.count("\n›")
        self.type(line + "\r")
        self.until(lambda: self.text.count("\n›") > count)
        self.at_prompt()

    def at_prompt(self):
        cursor = self.screen.cursor
        self.until(lambda: self.screen.display[cursor.y].startswith("›  ") and cursor.x == 2)

    def see(self, text, times=1):
        self.until(lambda: self.text.count(text) >= times)

    def until(self, condition, seconds=60):
        deadline = time.monotonic() + seconds
        while not condition():
            assert time.monotonic() < deadline and self._read(), f"waited in vain:\n{self.text}"

    def exit_status(self):
        deadline = time.monotonic() + 60
        while self._read():
            assert time.monotonic() < deadline, f"it did not end:\n{self.text}"
        return self.process.wait()

    def _read(self):
        if select.select([self._master], [], [], 0.05)[0]:
            try:
                data = os.read(self._master, 1 << 16)
            except OSError:
                return False
            self.raw += data
            self._stream.feed(data)
        return True
