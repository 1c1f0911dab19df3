# Control flow. PyTorch has no schema strings for these; `Any` is a tensor or a number.
signatures:
  - "higher_order::cond(Any pred, Graph true_fn, Graph false_fn, Any[] operands) -> Any[]"
  - "higher_order::map_impl(Graph f, Tensor[] xs, Any[] pos_args) -> Any[]"
  - "higher_order::scan(Graph combine_fn, Tensor[] init, Tensor[] xs, Any[] additional_inputs) -> Any[]"
  - "higher_order::switch(Any index, Graph[] branches, Any[] operands) -> Any[]"
  - "higher_order::while_loop(Graph cond_fn, Graph body_fn, Any[] carried_inputs, Any[] additional_inputs) -> Any[]"
