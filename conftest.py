import os

# nbval's kernels inherit these: no progress frames in outputs, and this environment's kernel.
os.environ.update(TQDM_DISABLE="1", JUPYTER_PREFER_ENV_PATH="1")


def pytest_configure(config):
    # Without this, nbval would start whichever kernel a user has registered as python3.
    if hasattr(config.option, "nbval_current_env") and not config.option.nbval_kernel_name:
        config.option.nbval_current_env = True
