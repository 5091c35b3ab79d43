"""The workspace, its parameters and the graph of stages that DVC and Prefect both run."""
