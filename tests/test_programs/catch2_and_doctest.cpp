// The same cases for Catch2 2, Catch2 3 and doctest.
#if defined(DOCTEST)
#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN
#include <doctest/doctest.h>
#define SECTION SUBCASE
#define MAY_FAIL(name) name * doctest::may_fail()
#define SHOULD_FAIL(name) name * doctest::should_fail()
#else
#if defined(CATCH2)
#include <catch2/catch.hpp>
#else
#include <catch2/catch_test_macros.hpp>
#endif
#define MAY_FAIL(name) name, "[!mayfail]"
#define SHOULD_FAIL(name) name, "[!shouldfail]"
#endif
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>

static bool poisoned;

TEST_CASE("uses the device") {
    cl_platform_id platform;
    cl_device_id device;
    clGetPlatformIDs(1, &platform, nullptr);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr);
    REQUIRE(clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr));
}
TEST_CASE("fails") {
    SECTION("fine") { CHECK(1 == 1); }
    SECTION("wrong") {
        INFO("at the edge");
        CHECK(6 * 7 < 41);
    }
}
TEST_CASE("throws") { throw std::runtime_error("out of the blue"); }
TEST_CASE("segfaults") { fputs("the driver gives up\n", stderr), raise(SIGSEGV); }
TEST_CASE("a, b [c] \"d\" <e> & \\ ~f") { printf("no newline <"), fflush(stdout); }
TEST_CASE("exits quietly") { exit(0); }
TEST_CASE("poisons") { poisoned = true; }
TEST_CASE("victim") { CHECK(!poisoned); }
TEST_CASE("fail*") {}
TEST_CASE("segf*") {}
TEST_CASE("größe") {}
TEST_CASE("its fork dies") {
    if (fork() == 0) abort();
    int status;
    wait(&status);
    CHECK(WIFSIGNALED(status));
}
static struct Audit {
    int live = 0;
    ~Audit() {
        if (live && getenv("AUDIT")) fflush(stdout), _exit(atoi(getenv("AUDIT")));
    }
} audit;
TEST_CASE("audited: allocates") { audit.live++; }
TEST_CASE("audited: frees and fails") { audit.live = 0; CHECK(false); CHECK(false); }
TEST_CASE("audited: leaks and fails") { audit.live++; CHECK(false); }
TEST_CASE(MAY_FAIL("may fail")) { CHECK(false); }
TEST_CASE(SHOULD_FAIL("should fail")) { CHECK(true); }
#if defined(DOCTEST)
TEST_CASE("skips" * doctest::skip()) { CHECK(false); }
TEST_CASE("twin") {}
TEST_CASE("twin" * doctest::test_suite("two")) { CHECK(false); }
#elif !defined(CATCH2)
TEST_CASE("skips") { SKIP("no images here"); }
TEST_CASE("twin", "[one]") {}
TEST_CASE("twin", "[two]") { CHECK(false); }
#else  // which refuses two cases of one name, but selects in either letter case
TEST_CASE("Twin", "[one]") {}
TEST_CASE("twin", "[two]") { CHECK(false); }
#endif
