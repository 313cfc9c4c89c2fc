import subprocess
import sys

LOADS_THE_LIBRARY = """
import sys
from eventrules.cluster.transport import _rest
assert _rest().RESTClientObject
assert "dateutil" not in sys.modules, "the generated client was imported"
assert not [name for name in sys.modules if name.startswith("kubernetes_asyncio")]
"""


def test_the_librarys_generated_client_is_not_loaded_and_no_stand_in_is_left():
    done = subprocess.run([sys.executable, "-c", LOADS_THE_LIBRARY], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
