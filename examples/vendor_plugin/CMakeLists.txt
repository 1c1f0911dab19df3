cmake_minimum_required(VERSION 3.20)
project(acme_npu LANGUAGES CXX)

find_package(opweave CONFIG REQUIRED)
opweave_add_plugin(acme_npu SOURCES linear.cpp)
