// Smooth functions as Chebyshev series.
#pragma once

#include <span>

#include "numeric.hpp"

namespace opweave::numeric {

struct Chebyshev {
  double low;
  double high;
  std::span<const double> terms;

  /// The series at `u`, by Clenshaw's recurrence, with as many terms as the dtype can tell.
  Value operator()(Value u) const {
    const double floor = std::abs(terms[0]) * limits(u.dtype()).epsilon / 16;
    size_t count = terms.size();
    while (count > 2 && std::abs(terms[count - 1]) < floor) --count;
    const Value t = (u - (low + high) / 2) * (2 / (high - low));
    const Value twice = t + t;
    Value next = terms[count - 1];
    Value after = 0;
    for (size_t k = count - 2; k > 0; --k) {
      after = std::exchange(next, twice * next - after + terms[k]);
    }
    return t * next - after + terms[0];
  }
};

}  // namespace opweave::numeric
