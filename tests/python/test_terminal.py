"""`diffgate diff` on a terminal."""

import os
import pty
import select
import socket
import subprocess
import termios


def test_a_progress_bar_shows_while_the_job_runs(tmp_path):
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 120))
    # A store that never answers keeps the job running.
    with socket.create_server(("127.0.0.1", 0)) as store:
        (config := tmp_path / "diffgate.toml").write_text(f"""[stores.s]
            url = "s3://stalled/"
            endpoint = "http://127.0.0.1:{store.getsockname()[1]}"
            credentials = "anonymous" """)
        sides = ["s3://stalled/a.csv", "s3://stalled/b.csv"]
        command = [os.environ["TEST_BINARY"], "diff", *sides, "--config", config]
        shown = b""
        with subprocess.Popen(command, stderr=terminal, env={"TERM": "xterm"}) as process:
            while b"in B" not in shown and select.select([screen], [], [], 20)[0]:
                shown += os.read(screen, 4096)
            process.kill()
    os.close(screen)
    os.close(terminal)
    assert b"0%" in shown and b"0 rows in A, 0 in B" in shown, shown
