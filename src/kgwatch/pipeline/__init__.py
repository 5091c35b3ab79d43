"""The workspace and its stages, with DVC to skip what is unchanged and MLflow to record it."""

MLFLOW_UI_PORT = 5000
