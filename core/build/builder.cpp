#include "core/build/builder.hpp"

#include <algorithm>

#include "core/diagnostics/error.hpp"
#include "core/evaluate/evaluate.hpp"

namespace opweave::core {
namespace {

constexpr int64_t longest_contents = 1024;
constexpr int most_derivation_steps = 256;

Type type_of(const TensorData& data) {
  return {data.dtype, Shape(data.shape.begin(), data.shape.end())};
}

}  // namespace

std::string key_of(const TensorData& data) {
  std::string key(1, static_cast<char>(data.dtype));
  append_bytes<int64_t>(key, data.shape);
  append_bytes<std::byte>(key, data.bytes());
  return key;
}

Builder::Builder(Model& model) : model_(model) {
  open_.push_back({{}, ++scope_count_, {}});
  for (const Tensor& tensor : model.tensors) {
    if (tensor.data && !tensor.is_weight && tensor.data->element_count() <= longest_contents)
      constants_.emplace(key_of(*tensor.data), static_cast<TensorId>(facts_.size()));
    facts_.push_back({.scope = tensor.data ? everywhere : nowhere});
  }
}

TensorId Builder::add(Tensor tensor, uint32_t scope) {
  facts_.push_back({.scope = scope});
  return model_.add(std::move(tensor));
}

TensorId Builder::add_tensor(Type type) {
  const TensorId id = add({}, open_.back().scope);
  set_type(id, std::move(type));
  return id;
}

TensorId Builder::add_input(Type type) {
  const TensorId id = add_tensor({});
  facts(id).is_input = true;
  set_type(id, std::move(type));
  open_.back().graph.inputs.push_back(id);
  return id;
}

TensorId Builder::add_constant(std::shared_ptr<const TensorData> data) {
  const auto [entry, is_new] = constants_.emplace(key_of(*data), no_tensor);
  if (is_new) entry->second = add({.type = type_of(*data), .data = std::move(data)}, everywhere);
  return entry->second;
}

TensorId Builder::add_weight(std::shared_ptr<const TensorData> data, std::string name) {
  return add({type_of(*data), std::move(name), std::move(data), true}, everywhere);
}

TensorId Builder::add_sizes(const Shape& contents, bool is_vector) {
  const auto [entry, is_new] = size_tensors_.emplace(std::pair(is_vector, contents), no_tensor);
  if (!is_new) return entry->second;
  const Type type{DType::int64, is_vector ? Shape{std::ssize(contents)} : Shape{}};
  if (const auto values = Type{.shape = contents}.static_shape()) {
    entry->second =
        add_constant(TensorData::from_ints(DType::int64, *type.static_shape(), *values));
  } else {
    entry->second = add({.type = type}, everywhere);
    facts_.back().contents = contents;
  }
  return entry->second;
}

void Builder::set_type(TensorId id, Type type) {
  if (type.shape && !type.is_sequence &&
      (type.shape->size() <= highest_source_rank_ || facts(id).is_input)) {
    for (size_t axis = 0; axis < type.shape->size(); ++axis) {
      add_source((*type.shape)[axis], {id, static_cast<int64_t>(axis)});
    }
  }
  model_[id].type = std::move(type);
}

const TensorData* Builder::constant(TensorId id) const {
  return facts(id).is_input ? nullptr : model_[id].data.get();
}

bool Builder::is_constant(const Value& value) const {
  if (value.is_list())
    return std::ranges::all_of(value.items(), [&](const Value& item) { return is_constant(item); });
  if (value.is_number()) return value.is_constant_number();
  return value.tensor() == no_tensor || constant(value.tensor()) != nullptr;
}

std::optional<Shape> Builder::contents(TensorId id) const {
  if (is_pending(id)) return facts(id).contents;
  const TensorData* data = constant(id);
  if (data == nullptr || data->dtype != DType::int64 || data->shape.size() > 1 ||
      data->element_count() > longest_contents) {
    return std::nullopt;
  }
  const std::vector<int64_t> values = data->to_ints();
  return Shape(values.begin(), values.end());
}

bool Builder::is_visible(TensorId id) const {
  const uint32_t scope = facts(id).scope;
  return scope == everywhere || std::ranges::count(open_, scope, &OpenGraph::scope) > 0;
}

bool Builder::is_computed_here(TensorId id) const {
  return facts(id).scope == open_.back().scope && !facts(id).is_input;
}

void Builder::set_origin(const Node& node) {
  const auto shared = std::make_shared<const Node>(node);
  for (const TensorId id : node.outputs) {
    if (id == no_tensor || facts(id).origin) continue;
    facts(id).origin = shared;
    facts(id).derivation = derivation_of(node);
  }
}

Builder::Derivation Builder::derivation_of(const Node& node) const {
  Derivation all{.steps = 1};
  bool has_weight = false;
  for (const TensorId id : node.inputs) {
    if (id == no_tensor) continue;
    const Derivation own = derivation(id);
    if (own.steps == 0 && constant(id) == nullptr) return {};
    has_weight |= own.steps > 0 || model_[id].is_weight;
    all = {all.steps + own.steps, all.computes || own.computes};
  }
  if (!has_weight || node.outputs.size() != 1 || all.steps > most_derivation_steps) return {};
  const TensorData* data = constant(node.inputs[0]);
  if (node.is("Cast")) {
    all.computes |= bit_width(static_cast<DType>(node.attribute_or<int64_t>("to", 0))) <= 8;
  } else if (is_reshaping(node)) {
    all.computes |= data != nullptr ? !data->is_contiguous() : !origin(node.inputs[0])->is("Cast");
  } else {
    all.computes |= !node.is("Transpose") && !node.is("Slice") && !node.is("Expand");
  }
  return all;
}

void Builder::append(Node node) {
  for (const TensorId id : node.inputs) {
    if (id != no_tensor && !is_visible(id)) {
      throw Declined("a value is used outside the subgraph that computes it");
    }
  }
  open_.back().graph.nodes.push_back(std::move(node));
}

TensorId Builder::computed(TensorId pending) const {
  const auto* known = recall("computed " + std::to_string(static_cast<uint32_t>(pending)));
  return known != nullptr ? known->front() : no_tensor;
}

void Builder::set_computed(TensorId pending, TensorId tensor) {
  if (computed(pending) != no_tensor) return;
  remember("computed " + std::to_string(static_cast<uint32_t>(pending)), {tensor});
  model_[tensor].held_sizes.push_back(*facts(pending).contents);
}

const std::vector<TensorId>* Builder::recall(const std::string& key) const {
  const auto found = memos_.find(key);
  return found == memos_.end() ? nullptr : &found->second;
}

void Builder::remember(std::string key, std::vector<TensorId> tensors) {
  const auto [entry, is_new] = memos_.emplace(std::move(key), std::move(tensors));
  if (is_new) memo_log_.push_back(&entry->first);
}

const Builder::Source* Builder::source(Size size) const {
  const auto found = sources_.find(size);
  return found == sources_.end() ? nullptr : &found->second;
}

void Builder::add_source(Size size, Source source) {
  if (size.is_static() || !sources_.emplace(size, source).second) return;
  source_log_.push_back(size);
  if (!source.axis) set_computed(add_sizes({size}, false), source.tensor);
}

Builder::Mark Builder::mark() const {
  return {open_.size(),       open_.back().graph.nodes.size(), facts_.size(), memo_log_.size(),
          source_log_.size(), open_.back().checks.size()};
}

void Builder::forget_since(const Mark& mark) {
  for (; memo_log_.size() > mark.memos; memo_log_.pop_back())
    memos_.erase(memos_.find(*memo_log_.back()));
  for (; source_log_.size() > mark.sources; source_log_.pop_back())
    sources_.erase(source_log_.back());
}

void Builder::roll_back(const Mark& mark) {
  open_.resize(mark.depth);
  open_.back().graph.nodes.resize(mark.nodes);
  open_.back().checks.resize(mark.checks);
  forget_since(mark);
  // Tensors keep their numbers; those that no node uses are never written.
  for (size_t i = mark.tensors; i < facts_.size(); ++i) {
    if (facts_[i].scope != everywhere) facts_[i].scope = nowhere;
  }
}

void Builder::begin_subgraph() { open_.push_back({{}, ++scope_count_, mark()}); }

Graph Builder::end_graph(std::vector<TensorId> outputs) {
  OpenGraph done = std::move(open_.back());
  open_.pop_back();
  if (!open_.empty()) forget_since(done.start);
  done.graph.outputs = std::move(outputs);
  return std::move(done.graph);
}

}  // namespace opweave::core
