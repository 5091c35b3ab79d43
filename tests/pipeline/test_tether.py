import subprocess
import sys

import psutil

from rig.servers import free_port, wait_for

_COMMAND = """
import sys
from kgwatch.pipeline.tether import tethered_server
command = ["http.server", "--bind", "127.0.0.1", sys.argv[1]]
with tethered_server("test", command, {}, f"http://127.0.0.1:{sys.argv[1]}") as server:
    print(server.pid, flush=True)
    server.wait()
"""


def test_a_server_ends_when_its_command_is_killed(tmp_path):
    arguments = [sys.executable, "-c", _COMMAND, str(free_port())]
    with subprocess.Popen(arguments, cwd=tmp_path, stdout=subprocess.PIPE) as command:
        server = psutil.Process(int(command.stdout.readline()))
        command.kill()

    def has_ended():
        try:
            return server.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_for(has_ended, "the server's end")
