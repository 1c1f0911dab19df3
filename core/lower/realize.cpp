// Emits the nodes that compute sizes at run time. Each size is computed once, as a vector of one.
#include <algorithm>
#include <utility>

#include "core/lower/conversions.hpp"
#include "core/lower/emit.hpp"

namespace opweave::core {
namespace {

class SizeComputer {
 public:
  explicit SizeComputer(Lowering& lowering)
      : lowering_(lowering), builder_(lowering.builder), sizes_(builder_.sizes()) {}

  TensorId scalar(Size size) {
    const Builder::Source* source = builder_.source(size);
    if (source != nullptr && !source->axis) return source->tensor;
    return emit(lowering_, "Squeeze", {piece(size), builder_.add_sizes({0})});
  }

  TensorId vector(const Shape& contents) {
    std::vector<TensorId> parts;
    for (auto first = contents.begin(); first != contents.end();) {
      if (first->is_static()) {
        const auto last = std::ranges::find_if_not(first, contents.end(), &Size::is_static);
        parts.push_back(builder_.add_sizes(Shape(first, last)));
        first = last;
      } else {
        parts.push_back(piece(*first++));
      }
    }
    if (parts.size() == 1) return parts[0];
    return emit(lowering_, "Concat", std::move(parts), {{"axis", int64_t{0}}});
  }

 private:
  TensorId piece(Size size) {
    const TensorId wanted = builder_.add_sizes({size});
    if (size.is_static()) return wanted;
    const std::string key = "piece " + std::to_string(static_cast<uint32_t>(wanted));
    if (const auto* known = builder_.recall(key)) return known->front();
    const TensorId computed = compute(size);
    builder_.remember(key, {computed});
    return computed;
  }

  // Reading an inner tensor's shape would keep runtimes from fusing it away, so one step of
  // arithmetic is better.
  bool is_cheap(Size size) const {
    const Sizes::Polynomial& terms = sizes_.terms(size);
    const bool is_one_step = terms.size() == 1
                                 ? terms[0].atoms.size() + (terms[0].coefficient == 1 ? 0 : 1) == 2
                                 : terms.size() == 2 && terms[1].coefficient == 1 &&
                                       terms[1].atoms.size() == 1 &&
                                       (terms[0].atoms.empty() || terms[0].coefficient == 1);
    return is_one_step && std::ranges::all_of(terms, [&](const Sizes::Term& term) {
             return std::ranges::all_of(term.atoms, [&](uint32_t id) {
               return sizes_.atom(id).origin == Sizes::Origin::input &&
                      builder_.source(sizes_.size_of_atom(id)) != nullptr;
             });
           });
  }

  TensorId compute(Size size) {
    if (const Builder::Source* source = builder_.source(size); source != nullptr && !is_cheap(size))
      return read(*source);
    if (sizes_.lone_atom(size) != nullptr) return compute_atom(sizes_.terms(size)[0].atoms[0]);
    Sizes::Polynomial terms = sizes_.terms(size);
    // Positive terms first, so that the others are subtracted from them.
    std::ranges::reverse(terms);
    std::ranges::stable_partition(terms,
                                  [](const Sizes::Term& term) { return term.coefficient > 0; });
    TensorId total = product(terms[0], 1);
    for (size_t i = 1; i < terms.size(); ++i) {
      const bool subtracts = terms[i].coefficient < 0 && !terms[i].atoms.empty();
      total = emit(lowering_, subtracts ? "Sub" : "Add",
                   {total, product(terms[i], subtracts ? -1 : 1)});
    }
    return total;
  }

  TensorId product(const Sizes::Term& term, int64_t sign) {
    const Size factor = sizes_.multiply(term.coefficient, sign);
    TensorId result = factor == 1 && !term.atoms.empty() ? no_tensor : piece(factor);
    for (const uint32_t id : term.atoms) {
      const TensorId next = piece(sizes_.size_of_atom(id));
      result = result == no_tensor ? next : emit(lowering_, "Mul", {next, result});
    }
    return result;
  }

  TensorId read(Builder::Source source) {
    if (!source.axis) return emit(lowering_, "Unsqueeze", {source.tensor, builder_.add_sizes({0})});
    Node node{.op = "Shape",
              .inputs = {source.tensor},
              .outputs = {no_tensor},
              .attributes = {{"start", *source.axis}, {"end", *source.axis + 1}}};
    return emit(lowering_, std::move(node), Spelling::verbatim).front();
  }

  TensorId compute_atom(uint32_t id) {
    const Sizes::Atom atom = sizes_.atom(id);
    if (atom.operation == Sizes::Operation::symbol) return solve_for(id);
    const TensorId left = piece(atom.left);
    const TensorId right = piece(atom.right);
    switch (atom.operation) {
      case Sizes::Operation::min:
        return emit(lowering_, "Min", {left, right});
      case Sizes::Operation::max:
        return emit(lowering_, "Max", {left, right});
      case Sizes::Operation::modulo:
        return emit(lowering_, "Mod", {left, right});
      case Sizes::Operation::multiply:
        return emit(lowering_, "Mul", {left, right});
      case Sizes::Operation::less:
      case Sizes::Operation::equal: {
        const char* op = atom.operation == Sizes::Operation::less ? "Less" : "Equal";
        return to_tensor(lowering_, emit(lowering_, op, {left, right}), DType::int64).tensor();
      }
      default:
        // Div truncates, so what may be negative first loses its remainder.
        const bool is_natural =
            sizes_.range(atom.left).lowest >= 0 && sizes_.range(atom.right).lowest >= 0;
        const TensorId multiple =
            is_natural ? left
                       : emit(lowering_, "Sub", {left, emit(lowering_, "Mod", {left, right})});
        return emit(lowering_, "Div", {multiple, right});
    }
  }

  TensorId solve_for(uint32_t symbol) {
    const auto found = lowering_.linear_sources.find(symbol);
    if (found == lowering_.linear_sources.end()) {
      throw Declined("no tensor tells the size '" + sizes_.format(sizes_.size_of_atom(symbol)) +
                     "' at run time");
    }
    const Sizes::Polynomial terms = sizes_.terms(found->second);
    TensorId result = read(*builder_.source(found->second));
    if (terms.size() == 2) result = emit(lowering_, "Sub", {result, piece(terms[0].coefficient)});
    return terms.back().coefficient == 1
               ? result
               : emit(lowering_, "Div", {result, piece(terms.back().coefficient)});
  }

  Lowering& lowering_;
  Builder& builder_;
  Sizes& sizes_;
};

}  // namespace

TensorId realize(Lowering& lowering, TensorId tensor) {
  Builder& builder = lowering.builder;
  if (tensor == no_tensor || !builder.is_pending(tensor)) return tensor;
  const std::string key = "real " + std::to_string(static_cast<uint32_t>(tensor));
  if (const auto* known = builder.recall(key)) return known->front();

  // The rows that are running want this size; they take no part in computing it.
  struct Pause {
    Lowering& lowering;
    std::vector<Lowering::Running> running = std::exchange(lowering.running, {});
    ~Pause() {
      lowering.running = std::move(running);
      --lowering.realizing;
    }
  } const pause{lowering};
  if (++lowering.realizing > 4) throw Declined("computing a size at run time needs that very size");

  const Shape contents = *builder.contents(tensor);
  SizeComputer computer(lowering);
  const TensorId real = builder.type(tensor).shape->empty() ? computer.scalar(contents[0])
                                                            : computer.vector(contents);
  builder.remember(key, {real});
  return real;
}

}  // namespace opweave::core
