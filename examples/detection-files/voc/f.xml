<annotation>
  <filename>f.png</filename>
  <size><width>256</width><height>128</height></size>
  <object>
    <name>cone</name>
    <bndbox><xmin>96</xmin><ymin>19</ymin><xmax>146</xmax><ymax>69</ymax></bndbox>
  </object>
  <object>
    <name>cone</name>
    <bndbox><xmin>147</xmin><ymin>11</ymin><xmax>196</xmax><ymax>68</ymax></bndbox>
  </object>
  <object>
    <name>road sign</name>
    <bndbox><xmin>81</xmin><ymin>22</ymin><xmax>138</xmax><ymax>52</ymax></bndbox>
  </object>
</annotation>
