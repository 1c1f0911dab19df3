cmake_minimum_required(VERSION 3.20)
project(points LANGUAGES CXX)

find_package(opweave CONFIG REQUIRED)
opweave_add_plugin(points SOURCES points.cpp)
