"""The graph of stages that DVC and Prefect both run."""
