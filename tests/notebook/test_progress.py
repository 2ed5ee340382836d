import subprocess
import sys

NESTED = """
import time
from bsim.notebook import progress
for _ in progress(range(3), "The whole", unit="fold"):
    for _ in progress(range(22), "A part"):
        time.sleep(0.1)
"""


def test_work_inside_a_step_keeps_the_one_bar_of_the_whole(monkeypatch):
    monkeypatch.delenv("TQDM_DISABLE")
    shown = subprocess.run([sys.executable, "-c", NESTED], capture_output=True, text=True).stderr
    assert "The whole" in shown and "2/3" in shown
    assert "A part" not in shown
