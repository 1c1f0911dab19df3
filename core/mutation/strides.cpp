#include "core/mutation/strides.hpp"

#include <algorithm>
#include <set>

namespace opweave::core {
namespace {

struct Axis {
  int64_t size, stride, position;
};
/// A tensor's axes at one choice of sizes, without those of size 1.
using Axes = std::vector<Axis>;

double element_count(const Axes& axes) {
  double count = 1;
  for (const Axis& axis : axes) count *= static_cast<double>(axis.size);
  return count;
}

double reach(const Axis& axis) {
  return static_cast<double>(axis.size) * static_cast<double>(axis.stride);
}

// The element counts of the runs of axes that step through memory as a single axis would.
std::vector<double> runs(const Axes& axes) {
  std::vector<double> counts;
  for (size_t i = 0; i < axes.size(); ++i) {
    if (i == 0 || static_cast<double>(axes[i - 1].stride) != reach(axes[i])) counts.push_back(1);
    counts.back() *= static_cast<double>(axes[i].size);
  }
  return counts;
}

bool lies_contiguously(const Axes& axes) {
  return axes.empty() || element_count(axes) == 0 ||
         (runs(axes).size() == 1 && axes.back().stride == 1);
}

Axes by_stride(Axes axes) {
  std::ranges::stable_sort(axes, std::greater{}, &Axis::stride);
  return axes;
}

std::optional<Axes> evaluate(const Sizes& sizes, const Layout& tensor,
                             const Sizes::Assignment& assignment) {
  Axes axes;
  for (size_t i = 0; i < tensor.sizes.size(); ++i) {
    const auto size = sizes.evaluate(tensor.sizes[i], assignment);
    const auto stride = sizes.evaluate(tensor.strides[i], assignment);
    if (!size || !stride || *size < 0) return std::nullopt;
    if (*size != 1) axes.push_back({*size, *stride, static_cast<int64_t>(i)});
  }
  return axes;
}

// PyTorch's strides were made for its own sizes. Where a slice may cut an axis down to one
// element, they cannot show that a copy is always needed.
Verdict unless_cut_short(Verdict verdict, const KnownLayout& tensor, const Sizes& sizes) {
  const auto is_cut = [&](Size size) {
    const Sizes::Atom* atom = sizes.lone_atom(size);
    return atom != nullptr && atom->operation == Sizes::Operation::min && atom->range.lowest <= 1;
  };
  return verdict == Verdict::no && std::ranges::any_of(tensor->sizes, is_cut)
             ? Verdict::no_unless_short
             : verdict;
}

/// `test` gives nothing for sizes that the program cannot have.
Verdict decide(const Sizes& sizes, std::initializer_list<const KnownLayout*> tensors,
               const std::function<std::optional<bool>(const std::vector<Axes>&)>& test) {
  std::set<uint32_t> symbols;
  for (const KnownLayout* tensor : tensors) {
    if (!*tensor || (*tensor)->strides.size() != (*tensor)->sizes.size()) return Verdict::depends;
    for (const Shape* shape : {&(*tensor)->sizes, &(*tensor)->strides}) {
      for (const Size size : *shape)
        std::ranges::for_each(sizes.symbols(size), [&](uint32_t id) { symbols.insert(id); });
    }
  }
  std::map<const Sizes::Atom*, int64_t> example;
  std::vector<std::map<const Sizes::Atom*, int64_t>> changes(1);
  for (const uint32_t id : symbols) {
    const Sizes::Atom& symbol = sizes.atom(id);
    const int64_t least = std::min(std::max<int64_t>(symbol.range.lowest, 1), symbol.range.highest);
    const int64_t usual =
        symbol.hint.value_or(std::min(std::max<int64_t>(least, 3), symbol.range.highest));
    example[&symbol] = usual;
    changes.push_back({{&symbol, least}});
    if (usual < symbol.range.highest / 2) changes.push_back({{&symbol, 2 * usual}});
  }

  std::set<bool> answers;
  std::set<bool> answers_if_long;
  for (const auto& change : changes) {
    const auto assignment = [&](const Sizes::Atom& symbol) {
      return (change.contains(&symbol) ? change : example).at(&symbol);
    };
    std::vector<Axes> all;
    for (const KnownLayout* tensor : tensors) {
      if (auto axes = evaluate(sizes, **tensor, assignment)) all.push_back(std::move(*axes));
    }
    const auto answer = all.size() == tensors.size() ? test(all) : std::nullopt;
    if (!answer) continue;
    answers.insert(*answer);
    const auto is_long = [&](Size size) {
      return size.is_static() || sizes.evaluate(size, assignment) > 1;
    };
    if (std::ranges::all_of((*tensors.begin())->value().sizes, is_long))
      answers_if_long.insert(*answer);
  }
  if (answers.size() != 1)
    return answers_if_long == std::set{false} ? Verdict::no_unless_short : Verdict::depends;
  return *answers.begin() ? Verdict::yes : Verdict::no;
}

}  // namespace

Verdict is_viewable(const Sizes& sizes, const KnownLayout& from, const KnownLayout& to) {
  if (is_contiguous(sizes, from) == Verdict::yes) return Verdict::yes;
  const Verdict verdict =
      decide(sizes, {&from, &to}, [](const std::vector<Axes>& both) -> std::optional<bool> {
        if (element_count(both[0]) != element_count(both[1])) return std::nullopt;
        if (element_count(both[0]) == 0) return true;
        // No new axis may span two runs.
        auto next = both[1].begin();
        return std::ranges::all_of(runs(both[0]), [&](double run) {
          double taken = 1;
          while (taken < run && next != both[1].end()) taken *= static_cast<double>(next++->size);
          return taken == run;
        });
      });
  return unless_cut_short(verdict, from, sizes);
}

Verdict is_contiguous(const Sizes& sizes, const KnownLayout& tensor) {
  const Verdict verdict = decide(
      sizes, {&tensor}, [](const std::vector<Axes>& all) { return lies_contiguously(all[0]); });
  return unless_cut_short(verdict, tensor, sizes);
}

Verdict has_same_strides(const Sizes& sizes, const KnownLayout& a, const KnownLayout& b) {
  const Verdict verdict = decide(sizes, {&a, &b}, [](const std::vector<Axes>& both) {
    return element_count(both[0]) == 0 ||
           std::ranges::equal(both[0], both[1], {}, &Axis::stride, &Axis::stride);
  });
  return unless_cut_short(verdict, a, sizes);
}

Verdict overlaps_itself(const Sizes& sizes, const KnownLayout& tensor) {
  return decide(sizes, {&tensor}, [](const std::vector<Axes>& all) {
    const Axes axes = by_stride(all[0]);
    double span = 0;
    for (auto axis = axes.rbegin(); axis != axes.rend() && element_count(axes) > 0; ++axis) {
      if (static_cast<double>(axis->stride) <= span) return true;
      span += reach(*axis) - static_cast<double>(axis->stride);
    }
    return false;
  });
}

std::optional<std::vector<int64_t>> dense_order(const Sizes& sizes, const KnownLayout& tensor) {
  std::vector<int64_t> order;
  const Verdict is_dense = decide(sizes, {&tensor}, [&](const std::vector<Axes>& all) {
    const Axes axes = by_stride(all[0]);
    if (axes.size() > order.size()) order = mapped(axes, &Axis::position);
    return lies_contiguously(axes);
  });
  if (is_dense != Verdict::yes) return std::nullopt;
  for (int64_t axis = 0; axis < std::ssize(tensor->sizes); ++axis) {
    if (std::ranges::count(order, axis) == 0) order.push_back(axis);
  }
  return order;
}

Size has_no_short_axis(Sizes& sizes, const Layout& tensor) {
  const auto is_long = [&](uint32_t symbol) { return sizes.atom(symbol).was_taken_as_long; };
  Size all = 1;
  for (const Size size : tensor.sizes) {
    if (!std::ranges::all_of(sizes.symbols(size), is_long)) return 0;
    if (!size.is_static()) all = sizes.min(all, sizes.negate(sizes.equal(size, 1)));
  }
  return all;
}

}  // namespace opweave::core
