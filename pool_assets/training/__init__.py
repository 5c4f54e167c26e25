"""Labels, training, and the cycles that improve a project's model."""
