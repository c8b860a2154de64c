#pragma once

#include <bit>
#include <cstdint>
#include <string_view>
#include <type_traits>

namespace rackcast {

/// The SplitMix64 finaliser (Steele, Lea and Flood, 2014): every input bit reaches every output bit.
constexpr std::uint64_t mix(std::uint64_t value) {
  value += 0x9e3779b97f4a7c15U;
  value = (value ^ (value >> 30U)) * 0xbf58476d1ce4e5b9U;
  value = (value ^ (value >> 27U)) * 0x94d049bb133111ebU;
  return value ^ (value >> 31U);
}

/// A hash of numbers, enumerators and text that is the same on every machine.
template <class... Values>
constexpr std::uint64_t hash_of(const Values&... values) {
  std::uint64_t state = 0;
  const auto add = [&state]<class Value>(const Value& value) {
    if constexpr (std::is_floating_point_v<Value>) {
      state = mix(state ^ std::bit_cast<std::uint64_t>(static_cast<double>(value)));
    } else if constexpr (std::is_convertible_v<Value, std::string_view>) {
      for (const char letter : std::string_view{value}) {
        state = mix(state ^ static_cast<unsigned char>(letter));
      }
    } else {
      state = mix(state ^ static_cast<std::uint64_t>(value));
    }
  };
  (add(values), ...);
  return state;
}

} // namespace rackcast
