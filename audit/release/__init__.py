"""A folder, its manifest and its attestation."""
