// Emits the nodes that compute sizes at run time. Each size is computed once, as a vector of one.
#include <algorithm>
#include <utility>

#include "core/emit/conversions.hpp"
#include "core/emit/emitter.hpp"

namespace opweave::core {
namespace {

class SizeComputer {
 public:
  explicit SizeComputer(Emitter& emitter)
      : emitter_(emitter), builder_(emitter.builder()), sizes_(builder_.sizes()) {}

  TensorId scalar(Size size) {
    return emitter_.emit("Squeeze", {piece(size), builder_.add_sizes({0})});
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
    return emitter_.emit("Concat", std::move(parts), {{"axis", int64_t{0}}});
  }

 private:
  TensorId piece(Size size) {
    const TensorId wanted = builder_.add_sizes({size});
    if (size.is_static()) return wanted;
    if (builder_.computed(wanted) == no_tensor) builder_.set_computed(wanted, compute(size));
    return builder_.computed(wanted);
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
      total =
          emitter_.emit(subtracts ? "Sub" : "Add", {total, product(terms[i], subtracts ? -1 : 1)});
    }
    return total;
  }

  TensorId product(const Sizes::Term& term, int64_t sign) {
    const Size factor = sizes_.multiply(term.coefficient, sign);
    TensorId result = factor == 1 && !term.atoms.empty() ? no_tensor : piece(factor);
    for (const uint32_t id : term.atoms) {
      const TensorId next = piece(sizes_.size_of_atom(id));
      result = result == no_tensor ? next : emitter_.emit("Mul", {next, result});
    }
    return result;
  }

  TensorId read(Builder::Source source) {
    if (!source.axis) return emitter_.emit("Unsqueeze", {source.tensor, builder_.add_sizes({0})});
    return emitter_.emit("Shape", {source.tensor},
                         {{"start", *source.axis}, {"end", *source.axis + 1}}, Spelling::verbatim);
  }

  TensorId compute_atom(uint32_t id) {
    const Sizes::Atom atom = sizes_.atom(id);
    if (atom.operation == Sizes::Operation::symbol) return solve_for(id);
    TensorId left = piece(atom.left);
    const TensorId right = piece(atom.right);
    // Div truncates, so what may be negative first loses its remainder.
    if (atom.operation == Sizes::Operation::floor_divide &&
        (sizes_.range(atom.left).lowest < 0 || sizes_.range(atom.right).lowest < 0))
      left = emitter_.emit("Sub", {left, emitter_.emit("Mod", {left, right})});
    // In the order of Sizes::Operation.
    constexpr const char* ops[] = {"", "Div", "Mod", "Min", "Max", "Mul", "Less", "Equal"};
    const TensorId result = emitter_.emit(ops[static_cast<size_t>(atom.operation)], {left, right});
    return to_tensor(emitter_, result, DType::int64).tensor();
  }

  TensorId solve_for(uint32_t symbol) {
    const std::vector<Size>& known = builder_.sourced_sizes();
    const auto found =
        std::ranges::find(known, symbol, [&](Size size) { return sizes_.linear_symbol(size); });
    if (found == known.end()) {
      throw Declined("no tensor tells the size '" + sizes_.format(sizes_.size_of_atom(symbol)) +
                     "' at run time");
    }
    const Sizes::Polynomial terms = sizes_.terms(*found);
    TensorId result = read(*builder_.source(*found));
    if (terms.size() == 2) result = emitter_.emit("Sub", {result, piece(terms[0].coefficient)});
    return terms.back().coefficient == 1
               ? result
               : emitter_.emit("Div", {result, piece(terms.back().coefficient)});
  }

  Emitter& emitter_;
  Builder& builder_;
  Sizes& sizes_;
};

}  // namespace

TensorId Emitter::realize(TensorId tensor) {
  if (tensor == no_tensor || !builder_.is_pending(tensor)) return tensor;
  if (const TensorId known = builder_.computed(tensor); known != no_tensor) return known;

  // The rows that are running want this size; they take no part in computing it.
  const Setting<RunningRows> pause(running_, {});
  const Setting deeper(realizing_, realizing_ + 1);
  if (realizing_ > 4) throw Declined("computing a size at run time needs that very size");

  const Shape contents = *builder_.contents(tensor);
  SizeComputer computer(*this);
  builder_.set_computed(tensor, builder_.type(tensor).shape->empty() ? computer.scalar(contents[0])
                                                                     : computer.vector(contents));
  return builder_.computed(tensor);
}

}  // namespace opweave::core
