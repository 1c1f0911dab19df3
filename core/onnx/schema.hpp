// ONNX's operator definitions, without its headers, which are slow to compile.
#pragma once

#include "core/graph/model.hpp"

namespace onnx {
class OpSchema;
}

namespace opweave::core {

inline constexpr int oldest_opset = 7;
/// Opset 28 changes no meaning, so the definitions of 27, which are the newest that we link, serve
/// it too.
inline constexpr int highest_opset = 28;
/// The one in which translations spell their nodes, and in which a graph stays until it is fitted.
inline constexpr int draft_opset = 26;

/// The lowest IR version that has this opset, and at least 4, where initializers need not be
/// inputs.
constexpr int ir_version_of(int opset) {
  int version = 4;
  for (const int first : {10, 11, 12, 15, 19, 21, 23, 24, 25, 28})
    version += opset >= first ? 1 : 0;
  return version;
}

struct OnnxSchema {
  struct Formal {
    std::string name;
    /// Formals with the same one have the same type. Empty if its items may differ.
    std::string type_variable;
    bool is_optional = false;
    bool is_variadic = false;
    /// A bit for each DType.
    uint64_t tensor_dtypes = 0;
    uint64_t sequence_dtypes = 0;

    bool accepts(DType dtype, bool is_sequence = false) const {
      return (((is_sequence ? sequence_dtypes : tensor_dtypes) >> static_cast<int>(dtype)) & 1) !=
             0;
    }
  };
  struct AttributeSpec {
    /// In the order of Attribute::Value's alternatives.
    enum class Kind : uint8_t {
      integer,
      real,
      string,
      integers,
      reals,
      strings,
      tensor,
      graph,
      other
    };

    std::string name;
    Kind kind = Kind::other;
    bool is_required = false;
    std::optional<Attribute::Value> default_value;
  };

  std::string op;
  int since = 0;
  bool is_deprecated = false;
  std::vector<Formal> inputs;
  std::vector<Formal> outputs;
  std::vector<AttributeSpec> attributes;
  size_t min_outputs = 0;
  std::shared_ptr<const onnx::OpSchema> definition;

  /// The formal that a node's input or output fills, or null if there are too many.
  static const Formal* formal_at(const std::vector<Formal>& all, size_t position);
  const Formal* input(size_t position) const { return formal_at(inputs, position); }
  const Formal* output(size_t position) const { return formal_at(outputs, position); }
  const AttributeSpec* attribute(std::string_view name) const;
};

/// The definition in force at `opset`, or null.
const OnnxSchema* find_onnx_schema(std::string_view op, int opset);
std::vector<std::string> onnx_op_names();

/// The types that ONNX's own inference gives a node's outputs. Sizes that it loses become new
/// symbols. Throws Declined if the node is invalid.
std::vector<Type> infer_with_onnx(const OnnxSchema& schema, const Node& node, Model& model);

}  // namespace opweave::core
