#include "core/read/pickle.hpp"

#include <fmt/format.h>

#include <unordered_map>

#include "core/diagnostics/error.hpp"
#include "core/read/json.hpp"
#include "core/read/limits.hpp"

namespace opweave::core {
namespace {

using Index = Pickle::Index;
using Kind = Pickle::Kind;

/// Named as in Python's pickletools.
enum class Opcode : uint8_t {
  mark = '(',
  empty_tuple = ')',
  stop = '.',
  binbytes = 'B',
  short_binbytes = 'C',
  binfloat = 'G',
  binint = 'J',
  binint1 = 'K',
  binint2 = 'M',
  none = 'N',
  binpersid = 'Q',
  reduce = 'R',
  binunicode = 'X',
  empty_list = ']',
  append = 'a',
  build = 'b',
  global = 'c',
  appends = 'e',
  binget = 'h',
  long_binget = 'j',
  binput = 'q',
  long_binput = 'r',
  setitem = 's',
  tuple = 't',
  setitems = 'u',
  empty_dict = '}',
  proto = 0x80,
  newobj = 0x81,
  tuple1 = 0x85,
  tuple2 = 0x86,
  tuple3 = 0x87,
  newtrue = 0x88,
  newfalse = 0x89,
  long1 = 0x8a,
  short_binunicode = 0x8c,
  stack_global = 0x93,
  memoize = 0x94,
  frame = 0x95,
};

class Machine {
 public:
  explicit Machine(std::string_view bytes) : rest_(bytes) {}

  Pickle run() {
    for (;;) {
      const auto opcode = static_cast<Opcode>(number(1));
      if (opcode == Opcode::stop) break;
      if (!push_plain_value(opcode)) operate(opcode);
    }
    pickle_.root = top();
    return std::move(pickle_);
  }

 private:
  [[noreturn]] static void fail() { malformed("a pickle is damaged"); }

  std::string_view take(size_t count) {
    if (count > rest_.size()) fail();
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  uint64_t number(size_t width) {
    uint64_t value = 0;
    const std::string_view bytes = take(width);
    for (size_t i = width; i-- > 0;) value = (value << 8) | static_cast<uint8_t>(bytes[i]);
    return value;
  }

  int64_t signed_number(size_t width) {
    if (width == 0) return 0;
    const size_t spare = 64 - (8 * width);
    return static_cast<int64_t>(number(width) << spare) >> spare;
  }

  void push(Pickle::Object object) {
    if (pickle_.objects.size() == limits::pickle_objects) {
      throw Error(
          fmt::format("a pickle has more than the limit of {} objects", limits::pickle_objects));
    }
    stack_.push_back(static_cast<Index>(pickle_.objects.size()));
    pickle_.objects.push_back(std::move(object));
  }

  void push_integer(int64_t value) { push({.kind = Kind::integer, .integer = value}); }
  void push_text(std::string_view text) { push({.kind = Kind::text, .text = text}); }
  void push_made_of(Kind kind, size_t count) { push({.kind = kind, .items = pop(count)}); }

  void push_line() {
    push_text(take(rest_.find('\n')));
    take(1);
  }

  void push_remembered(uint64_t key) {
    const auto found = memo_.find(key);
    if (found == memo_.end()) fail();
    stack_.push_back(found->second);
  }

  Index top() const {
    if (stack_.empty()) fail();
    return stack_.back();
  }

  std::vector<Index> pop(size_t count) {
    if (count > stack_.size()) fail();
    std::vector<Index> items(stack_.end() - static_cast<ptrdiff_t>(count), stack_.end());
    stack_.resize(stack_.size() - count);
    return items;
  }

  size_t count_since_mark() {
    if (marks_.empty() || marks_.back() > stack_.size()) fail();
    const size_t count = stack_.size() - marks_.back();
    marks_.pop_back();
    return count;
  }

  void append(size_t count) {
    const std::vector<Index> items = pop(count);
    Pickle::Object& list = pickle_.objects[top()];
    if (list.kind == Kind::sequence)
      list.items.insert(list.items.end(), items.begin(), items.end());
  }

  void set_items(size_t count) {
    if (count % 2 != 0) fail();
    const std::vector<Index> items = pop(count);
    std::vector<Index>& entries = pickle_.objects[top()].entries;
    entries.insert(entries.end(), items.begin(), items.end());
  }

  bool push_plain_value(Opcode opcode) {
    using enum Opcode;
    if (opcode == newtrue || opcode == newfalse) {
      push_integer(opcode == newtrue ? 1 : 0);
    } else if (opcode == binint1 || opcode == binint2) {
      push_integer(static_cast<int64_t>(number(opcode == binint1 ? 1 : 2)));
    } else if (opcode == binint || opcode == long1) {
      const size_t width = opcode == binint ? 4 : number(1);
      width <= 8 ? push_integer(signed_number(width)) : push({.text = take(width)});
    } else if (opcode == binunicode || opcode == binbytes) {
      push_text(take(number(4)));
    } else if (opcode == short_binunicode || opcode == short_binbytes) {
      push_text(take(number(1)));
    } else if (opcode == none || opcode == binfloat) {
      push({.text = take(opcode == none ? 0 : 8)});
    } else {
      return false;
    }
    return true;
  }

  void operate(Opcode opcode) {
    switch (opcode) {
      case Opcode::proto:
      case Opcode::frame:
        take(opcode == Opcode::proto ? 1 : 8);
        return;
      case Opcode::mark:
        return marks_.push_back(stack_.size());
      case Opcode::empty_dict:
        return push_made_of(Kind::dict, 0);
      case Opcode::empty_tuple:
      case Opcode::empty_list:
        return push_made_of(Kind::sequence, 0);
      case Opcode::tuple1:
        return push_made_of(Kind::sequence, 1);
      case Opcode::tuple2:
        return push_made_of(Kind::sequence, 2);
      case Opcode::tuple3:
        return push_made_of(Kind::sequence, 3);
      case Opcode::tuple:
        return push_made_of(Kind::sequence, count_since_mark());
      case Opcode::global:
        push_line();
        push_line();
        [[fallthrough]];
      case Opcode::stack_global:
        return push_made_of(Kind::global, 2);
      case Opcode::reduce:
      case Opcode::newobj:
        return push_made_of(Kind::call, 2);
      case Opcode::binpersid:
        return push_made_of(Kind::persistent, 1);
      case Opcode::build:
        pop(1);
        return;
      case Opcode::append:
      case Opcode::appends:
        return append(opcode == Opcode::append ? 1 : count_since_mark());
      case Opcode::setitem:
      case Opcode::setitems:
        return set_items(opcode == Opcode::setitem ? 2 : count_since_mark());
      case Opcode::binput:
      case Opcode::long_binput:
        memo_[number(opcode == Opcode::binput ? 1 : 4)] = top();
        return;
      case Opcode::memoize:
        memo_.insert_or_assign(memo_.size(), top());
        return;
      case Opcode::binget:
      case Opcode::long_binget:
        return push_remembered(number(opcode == Opcode::binget ? 1 : 4));
      default:
        malformed(fmt::format("a pickle has the opcode {:#04x}", static_cast<int>(opcode)));
    }
  }

  std::string_view rest_;
  Pickle pickle_;
  std::vector<Index> stack_;
  std::vector<size_t> marks_;
  std::unordered_map<uint64_t, Index> memo_;
};

}  // namespace

Pickle parse_pickle(std::string_view bytes) { return Machine(bytes).run(); }

}  // namespace opweave::core
