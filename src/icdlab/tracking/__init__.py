"""MLflow: what has ever been tried. It follows the workspace, and decides nothing."""
