load_from:
  - python_module: pool_assets.definitions
