// All that C++ needs around the C interface: exceptions, and handles that release themselves.
#pragma once

#include <anyroc/runtime.h>

#include <memory>
#include <stdexcept>

inline void check(anyroc_status status) {
    if (status != ANYROC_OK) throw std::runtime_error(anyroc_last_error_message());
}

template <typename Handle> using Owned = std::unique_ptr<Handle, anyroc_status (*)(Handle *)>;

// Calls `create` with `arguments` and the place for a handle, and owns that handle.
template <typename Handle, typename Create, typename... Arguments>
Owned<Handle> make(anyroc_status (*release)(Handle *), Create create, Arguments... arguments) {
    Handle *handle = nullptr;
    check(create(arguments..., &handle));
    return Owned<Handle>(handle, release);
}
