"""What the gate found: rules, findings, statuses, the verdict, and each format."""
