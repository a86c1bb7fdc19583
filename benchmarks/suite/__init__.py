"""The asv suite. The files beside this folder are stand-alone scripts, which asv leaves alone."""

import sys
from pathlib import Path

# asv can import only this folder, and the workloads are shared with those scripts.
sys.path.append(str(Path(__file__).parents[1]))
