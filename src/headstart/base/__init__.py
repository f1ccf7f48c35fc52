"""What every stage shares: errors, registries, stored files and costs."""
