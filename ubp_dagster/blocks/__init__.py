"""One module per block, joining `sql/` to `models/`. `contract` says what a block is; `registry` lists them."""
