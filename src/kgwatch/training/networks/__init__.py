"""The graph networks of both methods, in torch and PyG."""

import warnings

# PyG scripts a few classes as it is imported. None of them is used here.
warnings.filterwarnings("ignore", "`torch.jit.script`", FutureWarning)
