#pragma once

#include <gtest/gtest.h>

#if defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define CORNU_TESTS_SANITIZED
#endif
#elif defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define CORNU_TESTS_SANITIZED
#endif

/// For a test that counts allocations or memory, or makes a library crash.
#ifdef CORNU_TESTS_SANITIZED
#define SKIP_UNDER_SANITIZERS() GTEST_SKIP() << "a sanitizer changes what this test measures"
#else
#define SKIP_UNDER_SANITIZERS() static_cast<void>(0)
#endif
