"""What people say about the model's marks: verdicts, the validation grid, audits and the app."""
