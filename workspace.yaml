load_from:
  - python_module:
      module_name: pool_assets.definitions
      location_name: pool_assets
