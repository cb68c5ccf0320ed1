"""What the gate found: findings, the ledger, the verdict, and each format."""
