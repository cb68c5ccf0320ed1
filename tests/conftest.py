import os

# Test workers run side by side; OpenMP threads that spin for a busy core slow LightGBM a hundredfold.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")
