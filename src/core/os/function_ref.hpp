// A callable that is borrowed for one call. std::function would need the C++ runtime.
#pragma once

namespace ptrkind::os {

template <class Signature>
class FunctionRef;

template <class Result, class... Arguments>
class FunctionRef<Result(Arguments...)> {
 public:
  template <class Callable>
  FunctionRef(const Callable &callable)
      : callable_(&callable), call_([](const void *self, Arguments... arguments) -> Result {
          return (*static_cast<const Callable *>(self))(arguments...);
        }) {}

  Result operator()(Arguments... arguments) const { return call_(callable_, arguments...); }

 private:
  const void *callable_;
  Result (*call_)(const void *, Arguments...);
};

}  // namespace ptrkind::os
