#include "models/formats/jobs/shell/expansion.h"
#include "sim/io/strings.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace rackcast::formats::shell {
namespace {

/// Doubles hold every whole number up to this, and no count in a script comes near it.
constexpr double largest_whole = 0x1p53;

struct BinaryOperator {
  std::string_view sign;
  int precedence;
  double (*apply)(double, double);
};

/// A longer sign comes before one that it begins with.
constexpr std::array<BinaryOperator, 14> binary_operators{{
    {"||", 1, [](double a, double b) -> double { return a != 0 || b != 0; }},
    {"&&", 2, [](double a, double b) -> double { return a != 0 && b != 0; }},
    {"==", 3, [](double a, double b) -> double { return a == b; }},
    {"!=", 3, [](double a, double b) -> double { return a != b; }},
    {"<=", 4, [](double a, double b) -> double { return a <= b; }},
    {">=", 4, [](double a, double b) -> double { return a >= b; }},
    {"<", 4, [](double a, double b) -> double { return a < b; }},
    {">", 4, [](double a, double b) -> double { return a > b; }},
    {"+", 5, [](double a, double b) { return a + b; }},
    {"-", 5, [](double a, double b) { return a - b; }},
    {"**", 7, [](double a, double b) { return b < 0 ? NAN : std::pow(a, b); }},
    {"*", 6, [](double a, double b) { return a * b; }},
    {"/", 6, [](double a, double b) { return b == 0 ? NAN : (a - std::fmod(a, b)) / b; }},
    {"%", 6, [](double a, double b) { return std::fmod(a, b); }},
}};

class Calculator {
public:
  Calculator(std::string_view text, Values& values, int depth)
      : rest_(text), values_(values), depth_(depth) {}

  /// Sets `doubt` if there is no answer.
  double whole() {
    const double value = conditional();
    return failed_ || !trim(rest_).empty() ? give_up() : value;
  }

  std::string doubt;

private:
  double give_up() {
    failed_ = true;
    doubt = doubt.empty() ? values_.unknown("arithmetic that has no whole-number answer here") : doubt;
    return 0;
  }

  bool accept(std::string_view sign) {
    rest_ = trim(rest_);
    const bool found = !failed_ && rest_.starts_with(sign);
    rest_.remove_prefix(found ? sign.size() : 0);
    return found;
  }

  template <class Work>
  double deeper(const Work& work) {
    constexpr int deepest = 100;
    const double value = ++depth_ > deepest ? give_up() : work();
    --depth_;
    return value;
  }

  double conditional() {
    return deeper([this] {
      const double condition = binary(1);
      if (!accept("?")) {
        return condition;
      }
      const double first = conditional();
      const double second = accept(":") ? conditional() : give_up();
      return condition != 0 ? first : second;
    });
  }

  double binary(int lowest) {
    double value = operand();
    for (;;) {
      rest_ = trim(rest_);
      const auto* const next = std::ranges::find_if(
          binary_operators, [this](const BinaryOperator& each) { return rest_.starts_with(each.sign); });
      if (next == binary_operators.end() || next->precedence < lowest || !accept(next->sign)) {
        return value;
      }
      value =
          next->apply(value, deeper([&] { return binary(next->precedence + (next->sign == "**" ? 0 : 1)); }));
      value = std::abs(value) < largest_whole ? value : give_up();
    }
  }

  double operand() {
    const auto next = [this] { return deeper([this] { return operand(); }); };
    if (accept("(")) {
      const double value = conditional();
      return accept(")") ? value : give_up();
    }
    if (accept("-")) {
      return -next();
    }
    if (accept("!")) {
      return next() == 0 ? 1 : 0;
    }
    if (const std::size_t length = name_length(rest_); length > 0 && !failed_) {
      const std::string name{rest_.substr(0, length)};
      rest_.remove_prefix(length);
      return variable(name);
    }
    const std::string_view digits = rest_.substr(0, rest_.find_first_not_of("0123456789"));
    const std::optional<double> number = to_real(digits);
    rest_.remove_prefix(digits.size());
    const bool is_octal = digits.size() > 1 && digits.front() == '0';
    return number && *number < largest_whole && !is_octal ? *number : give_up();
  }

  double variable(const std::string& name) {
    const std::string text = values_.scalar(name);
    if (values_.doubt_in(text) != nullptr) {
      doubt = text;
      return give_up();
    }
    return deeper([&] {
      Calculator inner{text, values_, depth_};
      const double value = text.empty() ? 0 : inner.whole();
      doubt = inner.doubt;
      return doubt.empty() ? value : give_up();
    });
  }

  std::string_view rest_;
  Values& values_;
  int depth_;
  bool failed_ = false;
};

std::string calculate(std::string_view expression, Values& values) {
  if (const Doubt* doubt = values.doubt_in(expression)) {
    Doubt needed = *doubt;
    needed.is_unset = false;
    return values.mark(std::move(needed));
  }
  Calculator calculator{expression, values, 0};
  const double value = calculator.whole();
  return calculator.doubt.empty() ? std::to_string(std::llround(value)) : calculate(calculator.doubt, values);
}

} // namespace

std::string evaluate_arithmetic(std::string_view expression, Values& values) {
  std::string text{expression};
  std::ranges::replace(text, '\n', ' ');
  text = std::string{trim(text)};
  if (text.starts_with("++") || text.starts_with("--")) {
    text = text.substr(2) + text.substr(0, 2);
  }
  const std::string name = text.substr(0, name_length(text));
  const std::string rest{trim(std::string_view{text}.substr(name.size()))};
  std::string assigned;
  if (rest == "++" || rest == "--") {
    assigned = name + rest.front() + "1";
  } else if (rest.starts_with('=') && !rest.starts_with("==")) {
    assigned = rest.substr(1);
  } else if (rest.find_first_of("+-*/%") == 0 && rest.find('=') == 1) {
    assigned = name + rest.front() + "(" + rest.substr(2) + ")";
  }
  if (name.empty() || assigned.empty()) {
    return calculate(text, values);
  }
  values.assign(name, {calculate(assigned, values)});
  return values.scalar(name);
}

} // namespace rackcast::formats::shell
