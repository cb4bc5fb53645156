// Compares what the project declares with a vendor's real header. To compile is to pass.
#pragma once

#include <cstddef>
#include <type_traits>

namespace ptrkind::abi_check {

// Whether our type can stand for theirs. Ours has void * for a handle, int for an enum, and a
// struct of its own, whose members are checked one by one, for a struct.
template <class Ours, class Theirs>
constexpr bool stands_for();

template <class Ours, class Theirs>
struct Prototypes;

template <class OurResult, class... Ours, class TheirResult, class... Theirs>
struct Prototypes<OurResult(Ours...), TheirResult(Theirs...)> {
  template <bool kTypesToo>
  static constexpr bool compare() {
    if constexpr (sizeof...(Ours) != sizeof...(Theirs)) {
      return false;
    } else if constexpr (kTypesToo) {
      return (stands_for<OurResult, TheirResult>() && ... && stands_for<Ours, Theirs>());
    } else {
      return ((sizeof(Ours) == sizeof(Theirs)) && ...);
    }
  }
};

template <class T>
constexpr bool kIsNumber = std::is_integral_v<T> || std::is_enum_v<T>;

template <class Ours, class Theirs>
constexpr bool stands_for() {
  if constexpr (std::is_void_v<Ours>) {
    return true;
  } else if constexpr (std::is_void_v<Theirs>) {
    return false;
  } else if constexpr (std::is_function_v<Ours>) {
    return Prototypes<Ours, Theirs>::template compare<true>();
  } else if constexpr (std::is_pointer_v<Ours> && std::is_pointer_v<Theirs>) {
    return stands_for<std::remove_pointer_t<Ours>, std::remove_pointer_t<Theirs>>();
  } else {
    return sizeof(Ours) == sizeof(Theirs) && ((kIsNumber<Ours> && kIsNumber<Theirs>) ||
                                              (std::is_class_v<Ours> && std::is_class_v<Theirs>));
  }
}

// The check can fail.
static_assert(stands_for<int(void *, int *), unsigned(char *, unsigned *)>());
static_assert(!stands_for<int(int), int(long)>());
static_assert(!stands_for<int(int *), int(long *)>());
static_assert(!stands_for<int(int), int(int, int)>());
static_assert(!stands_for<int(void *), int(long)>());

}  // namespace ptrkind::abi_check

#define CHECK_CONSTANT(name, vendor_name, value) \
  static_assert(static_cast<long>(vendor_name) == (value), #vendor_name);

#define CHECK_PROTOTYPE(name, parameters) \
  static_assert(::ptrkind::abi_check::stands_for<int parameters, decltype(::name)>(), #name);

#define CHECK_SIZE(ours, theirs) static_assert(sizeof(ours) == sizeof(theirs), #theirs);

#define CHECK_MEMBER(ours, member, theirs, their_member)                    \
  static_assert(offsetof(ours, member) == offsetof(theirs, their_member) && \
                    sizeof(ours::member) == sizeof(theirs::their_member),   \
                #theirs "::" #their_member);
