"""What every subject shares: settings, errors, stored files and ground geometry."""
