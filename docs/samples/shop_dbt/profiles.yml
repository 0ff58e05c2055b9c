shop:
  target: ci
  outputs:
    prod: {type: duckdb, path: shop.duckdb, schema: prod}
    ci: {type: duckdb, path: shop.duckdb, schema: ci}
