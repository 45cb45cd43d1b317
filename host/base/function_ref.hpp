#pragma once

#include <memory>
#include <type_traits>
#include <utility>

namespace vs {

template <class Signature>
class FunctionRef;

// A callback parameter that neither owns nor allocates. The callable must outlive it.
template <class Result, class... Arguments>
class FunctionRef<Result(Arguments...)> {
 public:
  template <class Callable>
  static constexpr bool kFits = !std::is_same_v<std::remove_cvref_t<Callable>, FunctionRef> &&
                                std::is_invocable_r_v<Result, Callable&, Arguments...>;

  template <class Callable>
  requires kFits<Callable>
  // NOLINTNEXTLINE(bugprone-forwarding-reference-overload): the constraint rules out copies.
  FunctionRef(Callable&& callable)
      : callable_(std::addressof(callable)),
        call_([](const void* target, Arguments... arguments) -> Result {
          auto* typed = static_cast<std::remove_reference_t<Callable>*>(const_cast<void*>(target));
          return (*typed)(std::forward<Arguments>(arguments)...);
        }) {}

  Result operator()(Arguments... arguments) const {
    return call_(callable_, std::forward<Arguments>(arguments)...);
  }

 private:
  const void* callable_;
  Result (*call_)(const void*, Arguments...);
};

}  // namespace vs
