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

class Machine {
 public:
  explicit Machine(std::string_view bytes) : rest_(bytes) {}

  Pickle run() {
    constexpr uint64_t stop = '.';
    for (uint64_t opcode = number(1); opcode != stop; opcode = number(1)) operate(opcode);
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

  void push_signed(size_t width) {
    if (width > 8) return push({.text = take(width)});
    const size_t spare = (64 - (8 * width)) % 64;
    push_integer(static_cast<int64_t>(number(width) << spare) >> spare);
  }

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

  /// The names are those of Python's pickletools.
  void operate(uint64_t opcode) {
    switch (opcode) {
      case 0x80:  // PROTO
      case 0x95:  // FRAME
        take(opcode == 0x80 ? 1 : 8);
        return;
      case 0x88:  // NEWTRUE
      case 0x89:  // NEWFALSE
        return push_integer(opcode == 0x88 ? 1 : 0);
      case 'K':  // BININT1
      case 'M':  // BININT2
        return push_integer(static_cast<int64_t>(number(opcode == 'K' ? 1 : 2)));
      case 'J':   // BININT
      case 0x8a:  // LONG1
        return push_signed(opcode == 'J' ? 4 : number(1));
      case 'X':  // BINUNICODE
      case 'B':  // BINBYTES
        return push_text(take(number(4)));
      case 0x8c:  // SHORT_BINUNICODE
      case 'C':   // SHORT_BINBYTES
        return push_text(take(number(1)));
      case 'N':  // NONE
      case 'G':  // BINFLOAT
        return push({.text = take(opcode == 'N' ? 0 : 8)});
      case '(':  // MARK
        return marks_.push_back(stack_.size());
      case '}':  // EMPTY_DICT
        return push_made_of(Kind::dict, 0);
      case ')':  // EMPTY_TUPLE
      case ']':  // EMPTY_LIST
        return push_made_of(Kind::sequence, 0);
      case 0x85:  // TUPLE1
      case 0x86:  // TUPLE2
      case 0x87:  // TUPLE3
        return push_made_of(Kind::sequence, opcode - 0x84);
      case 't':  // TUPLE
        return push_made_of(Kind::sequence, count_since_mark());
      case 'c':  // GLOBAL
        push_line();
        push_line();
        [[fallthrough]];
      case 0x93:  // STACK_GLOBAL
        return push_made_of(Kind::global, 2);
      case 'R':   // REDUCE
      case 0x81:  // NEWOBJ
        return push_made_of(Kind::call, 2);
      case 'Q':  // BINPERSID
        return push_made_of(Kind::persistent, 1);
      case 'b':  // BUILD
        pop(1);
        return;
      case 'a':  // APPEND
      case 'e':  // APPENDS
        return append(opcode == 'a' ? 1 : count_since_mark());
      case 's':  // SETITEM
      case 'u':  // SETITEMS
        return set_items(opcode == 's' ? 2 : count_since_mark());
      case 'q':  // BINPUT
      case 'r':  // LONG_BINPUT
        memo_[number(opcode == 'q' ? 1 : 4)] = top();
        return;
      case 0x94:  // MEMOIZE
        memo_.insert_or_assign(memo_.size(), top());
        return;
      case 'h':  // BINGET
      case 'j':  // LONG_BINGET
        return push_remembered(number(opcode == 'h' ? 1 : 4));
      default:
        malformed(fmt::format("a pickle has the opcode {:#04x}", opcode));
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
