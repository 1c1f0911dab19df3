// The bodies of If and Loop.
#pragma once

#include <opweave/value.hpp>

namespace opweave {

/// Collects the nodes emitted from its construction until `finish`. They may use any enclosing
/// value; what they compute leaves only through the outputs.
class Subgraph {
 public:
  Subgraph() { detail::checked(detail::host->begin_subgraph(detail::call)); }
  Subgraph(const Subgraph&) = delete;
  Subgraph& operator=(const Subgraph&) = delete;
  ~Subgraph() {
    if (open_) detail::host->end_subgraph(detail::call, OPWEAVE_FAILED);
  }

  /// Appends an input. `shape` is None for an unknown rank, and holds None for an unknown size.
  Value input(DType dtype, Value shape, Kind kind = Kind::tensor) const {
    require(open_, "a finished subgraph takes no inputs");
    return Value::from_handle(detail::host->subgraph_input(detail::call, static_cast<int32_t>(kind),
                                                           static_cast<opweave_dtype>(dtype),
                                                           shape.handle()));
  }
  /// Appends an input of rank 0.
  Value scalar_input(DType dtype) const { return input(dtype, Shape{}); }
  /// Appends an input with the type and shape of a tensor or a sequence.
  Value input_like(Value like) const {
    return input(like.dtype(), like.has_rank() ? Value(like.shape()) : none, like.kind());
  }

  /// Returns the graph, to be given as an attribute. Numbers become tensors of rank 0.
  Value finish(const ValueList& outputs) {
    const Value list = outputs;
    open_ = false;
    return Value::from_handle(detail::host->end_subgraph(detail::call, list.handle()));
  }

 private:
  bool open_ = true;
};

/// Lowers a piece of the PyTorch program, such as a branch of torch.cond, at this point.
inline ValueList call_graph(Value graph, const ValueList& arguments) {
  return Value::from_handle(
             detail::host->call_graph(detail::call, graph.handle(), Value(arguments).handle()))
      .items();
}

}  // namespace opweave
